// Finds the coordinates in a mesh file. Each function sets `place` to one that reads them, unless
// the file has none for its vertices. They need the tables of the parts to be complete.
#pragma once

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

constexpr const char* ugrid_word(Location location) {
  return std::array{"face", "edge", "node"}[static_cast<size_t>(location)];
}

/// The length in metres of a unit such as "km" or "feet". Nothing for any other text.
std::optional<double> metres_per(std::string_view units);

void find_icon_placement(MeshParts& parts);
void find_mpas_placement(MeshParts& parts);
void find_ugrid_placement(MeshParts& parts);

}  // namespace fencil
