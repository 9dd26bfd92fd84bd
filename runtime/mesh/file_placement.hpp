// Finds the coordinates in a mesh file. Each function returns one that reads them, or null if the
// file has none for its vertices. They need `file` and `counts` of the parts.
#pragma once

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

constexpr const char* ugrid_word(Location location) {
  return std::array{"face", "edge", "node"}[static_cast<size_t>(location)];
}

/// The length in metres of a unit such as "km" or "feet". Nothing for any other text.
std::optional<double> metres_per(std::string_view units);

std::function<Placement()> icon_placement(const MeshParts& parts);
std::function<Placement()> mpas_placement(const MeshParts& parts);
std::function<Placement()> ugrid_placement(const MeshParts& parts, const NetcdfVariable& topology);

}  // namespace fencil
