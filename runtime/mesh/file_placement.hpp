// Finds the coordinates in a mesh file. Each find function sets `parts.place` to a reader of the
// coordinates, unless the file has none for its vertices. The tables must be complete first.
#pragma once

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// UGRID's word for a location.
constexpr const char* ugrid_word(Location location) {
  return std::array{"face", "edge", "node"}[static_cast<size_t>(location)];
}

void find_icon_placement(MeshParts& parts);
void find_mpas_placement(MeshParts& parts);
void find_ugrid_placement(MeshParts& parts);

}  // namespace fencil
