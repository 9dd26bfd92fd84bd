// Works out between which vertices the edges of a mesh lie, where only C2E or E2C numbers them.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Returns E2V, if all cells follow one rule for which side a slot of C2E stands for: the side from
/// the corner in that slot (ICON, UGRID), up to that corner (MPAS), or across from it. Cells that
/// share an edge agree on its ends under only one of these rules.
std::optional<Table> ends_by_slots(const MeshParts& parts);

struct EdgeEnds {
  Table e2v;
  /// An edge whose ends are a guess or missing, if there is one.
  std::optional<int64_t> uncertain;
};

/// Finds E2V from the cells that each edge lies between. `sides` is the same mesh with its edges
/// numbered from C2V. Throws Error unless those sides match, one to one, the edges of E2C that have
/// a cell.
EdgeEnds ends_by_cells(const MeshParts& parts, const MeshParts& sides);

}  // namespace fencil
