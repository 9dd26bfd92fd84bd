// Tells which element of a mesh each of a list of points stands for.
#pragma once

#include "runtime/io/lazy_array.hpp"
#include "runtime/mesh/geometry.hpp"

namespace fencil {

/// For each element, the position of the point that lies at it. There is a point for each element.
/// Programs differ in where they put the center of a cell, so the mean of its corners counts too.
/// Nothing unless every element has a point of its own.
std::optional<Order> match_elements(const Geometry& geometry, Location location,
                                    const std::vector<Vec3>& points);

/// The same for two lists of points, which have to be equal but for rounding and their order.
std::optional<Order> match_points(const std::vector<Vec3>& wanted, const std::vector<Vec3>& points);

}  // namespace fencil
