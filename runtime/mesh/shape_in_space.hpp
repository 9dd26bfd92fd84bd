// Tells what kind of surface a mesh is whose vertices are given in x, y and z.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Returns the radius, if the cells' corners lie on a sphere around the origin. An ellipsoid or a
/// terrain like the Earth's counts as its mean sphere. The test is more lenient if `is_declared`,
/// which means that the file calls the mesh a sphere.
std::optional<double> radius_of_sphere(const Table& c2v, const std::vector<Vec3>& vertices,
                                       bool is_declared);

/// Whether the surface stands upright or overhangs, so that z is no elevation over x and y.
bool turns_over(const Table& c2v, const Table& v2c, const std::vector<Vec3>& vertices);

}  // namespace fencil
