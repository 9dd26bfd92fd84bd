// Works out between which vertices the edges of a mesh lie, where only C2E or E2C numbers them.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// E2V, if all cells follow one rule for which side a slot of C2E stands for: from the corner in
/// that slot (ICON, UGRID), up to that corner (MPAS), or across from it. Cells that share an edge
/// agree on its ends under only one of these rules.
std::optional<Table> ends_by_slots(const MeshParts& parts);

struct EdgeEnds {
  Table e2v;
  /// An edge whose ends are a guess or missing, if there is one.
  std::optional<int64_t> uncertain;
};

/// E2V from the cells that each edge lies between. `sides` is the same mesh with edges that are
/// numbered from C2V. Throws Error unless E2C has an edge for each of them, and no other with a
/// cell.
EdgeEnds ends_by_cells(const MeshParts& parts, const MeshParts& sides);

}  // namespace fencil
