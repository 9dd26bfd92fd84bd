// Tells what kind of surface a mesh is whose vertices are given in x, y and z.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// The radius, if the corners of the cells lie on a sphere around the origin. An ellipsoid or a
/// terrain like the Earth's counts as its mean sphere. Less proof is needed if `is_declared`.
std::optional<double> radius_of_sphere(const Table& c2v, const std::vector<Vec3>& vertices,
                                       bool is_declared);

/// Whether the surface stands upright or overhangs, so that z is no elevation over x and y.
bool turns_over(const Table& c2v, const Table& v2c, const std::vector<Vec3>& vertices);

}  // namespace fencil
