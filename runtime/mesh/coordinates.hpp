// The coordinates that a file of fields gets for a location of the mesh.
#pragma once

#include "runtime/io/lazy_array.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil {

class Mesh;

struct MeshCoordinates {
  /// Whether the two axes are longitude and latitude in radians, and not x and y in `units`.
  bool are_angles = false;
  std::string units;
  /// The centers along both axes, and then the corners of the outlines along both.
  std::array<LazyArray, 4> arrays;
};

/// Returns nothing if the location's elements have no places. The mesh must outlive the result.
std::optional<MeshCoordinates> coordinates_of(const Mesh& mesh, Location location);

}  // namespace fencil
