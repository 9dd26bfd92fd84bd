// Tells which element of a mesh each of a list of points stands for.
#pragma once

#include "runtime/io/lazy_array.hpp"
#include "runtime/mesh/geometry.hpp"

namespace fencil {

/// Returns, for each element, the position in `points` of the point that lies at it, or nothing
/// unless each element has a point of its own. `points` has as many entries as there are elements.
/// Programs differ in where they put a cell's center, so the mean of its corners counts too.
std::optional<Order> match_elements(const Geometry& geometry, Location location,
                                    const std::vector<Vec3>& points);

/// Returns, for each wanted point, its position in `points`. Returns nothing unless the lists are
/// equal but for rounding and order.
std::optional<Order> match_points(const std::vector<Vec3>& wanted, const std::vector<Vec3>& points);

}  // namespace fencil
