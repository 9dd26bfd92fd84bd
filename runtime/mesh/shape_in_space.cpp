#include "runtime/mesh/shape_in_space.hpp"

#include <limits>

#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

struct Spread {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;

  void add(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  double size() const { return high - low; }
};

Vec3 middle_of_cell(Row corners, const std::vector<Vec3>& vertices) {
  Vec3 sum;
  for (const int32_t vertex : corners) {
    if (vertex >= 0) sum = sum + vertices[vertex];
  }
  return (1.0 / present_count(corners)) * sum;
}

}  // namespace

std::optional<double> radius_of_sphere(const Table& c2v, const std::vector<Vec3>& vertices,
                                       bool is_declared) {
  Spread radii;
  Spread heights;
  double first = 0;
  double excess = 0;
  int64_t count = 0;
  for (const int32_t vertex : c2v.entries) {
    if (vertex < 0) continue;
    const double radius = norm(vertices[vertex]);
    if (!std::isfinite(radius)) continue;
    if (count++ == 0) first = radius;
    excess += radius - first;
    radii.add(radius);
    heights.add(vertices[vertex].z);
  }
  if (count == 0 || radii.size() >= 0.01 * radii.low) return std::nullopt;
  // A small plane far from the origin has nearly equal radii too, but they vary with x and y. On a
  // sphere they vary far less than z does.
  if (!is_declared && radii.size() >= 0.05 * heights.size()) return std::nullopt;
  return first + excess / count;
}

bool turns_over(const Table& c2v, const Table& v2c, const std::vector<Vec3>& vertices) {
  int64_t turns = 0;
  for (int32_t cell = 0, cells = c2v.rows(); cell < cells; ++cell) {
    const Row corners = c2v.row(cell);
    for (size_t slot = 0; slot < corners.size(); ++slot) {
      if (corners[slot] < 0) continue;
      const int32_t to = next_present(corners, slot);
      const Vec3 from = vertices[corners[slot]];
      const Vec3 side = vertices[to] - from;
      for (const int32_t other : v2c.row(corners[slot])) {
        if (other <= cell || !holds(c2v.row(other), to)) continue;
        const Vec3 here = normalized(cross(side, middle_of_cell(corners, vertices) - from));
        const Vec3 there = normalized(cross(middle_of_cell(c2v.row(other), vertices) - from, side));
        // Nearly opposite normals mean a tangled plane and not an overhang, so they do not count.
        turns += here.z * there.z < 1e-18 && dot(here, there) > -0.5;
      }
    }
  }
  // A surface that overhangs turns along a line of about sqrt(cells) edges, whereas a terrain has
  // only a few upright slivers.
  return 4.0 * turns > std::sqrt(c2v.rows());
}

}  // namespace fencil
