// Finds the coordinates in a mesh file. Each function sets `place` to one that reads them, unless
// the file has none for its vertices. They need the tables of the parts to be complete.
#pragma once

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

constexpr const char* ugrid_word(Location location) {
  return std::array{"face", "edge", "node"}[static_cast<size_t>(location)];
}

void find_icon_placement(MeshParts& parts);
void find_mpas_placement(MeshParts& parts);
void find_ugrid_placement(MeshParts& parts);

}  // namespace fencil
