// Ten patches, the diamonds, each made of two faces of the icosahedron.
//
// Apart from the poles, the icosahedron has an upper and a lower ring of five corners. The corners
// (0, 0), (side, 0), (0, side) and (side, side) of a diamond are:
//
//   diamond k, in the north:      upper k, lower k, the north pole, upper k + 1
//   diamond 5 + k, in the south:  lower k, the south pole, upper k + 1, lower k + 1
#include <numbers>

#include "runtime/mesh/generators.hpp"

namespace fencil {
namespace {

constexpr int kDiamonds = 10;

Vec3 ring_corner(int k, bool upper) {
  return unit_vector(
      {(2 * (k % 5) + (upper ? 1 : 2)) * std::numbers::pi / 5, std::atan(upper ? 0.5 : -0.5)});
}

/// The point at the fraction `share` of the great-circle arc from `a` to `b`.
Vec3 along_arc(Vec3 a, Vec3 b, double share) {
  const double angle = std::atan2(norm(cross(a, b)), dot(a, b));
  return normalized(std::sin((1 - share) * angle) * a + std::sin(share * angle) * b);
}

/// A vertex of the root division, by its whole-numbered weights on a face's corners. The sides are
/// cut into equal arcs, and so is the arc between two cuts. Inside the face that gives a slightly
/// different point for each pair of sides; their mean keeps the icosahedron's symmetry.
Vec3 root_vertex(const std::array<Vec3, 3>& corners, const std::array<int, 3>& weights) {
  const double root = weights[0] + weights[1] + weights[2];
  Vec3 sum;
  for (int apex = 0; apex < 3; ++apex) {
    const int left = (apex + 1) % 3;
    const int right = (apex + 2) % 3;
    const double row = weights[left] + weights[right];
    if (row == 0) return corners[apex];
    sum =
        sum + along_arc(along_arc(corners[apex], corners[left], row / root),
                        along_arc(corners[apex], corners[right], row / root), weights[right] / row);
  }
  return normalized(sum);
}

class Diamonds final : public Generator {
 public:
  Diamonds(int root, int side)
      : Generator({.columns = side,
                   .rows_per_patch = side,
                   .patches = kDiamonds,
                   .lone_vertices = 2,
                   .least_degree = 5,
                   .surface = {.radius = kEarthRadius}}),
        root_(root),
        side_(side) {}

  std::optional<std::array<int32_t, 2>> parents(int32_t number) const override {
    const auto [d, i, j] = point_at(number);
    // The bisection that made a vertex is told by the lowest bit of its coordinates.
    const int half = (i | j) & -(i | j);
    if (number >= points() || half == 0 || half >= side_ / root_) return std::nullopt;
    return std::array{point(d, i - (i & half), j - (j & half)),
                      vertex(d, i + (i & half), j + (j & half))};
  }

  Vec3 root_place(int32_t number) const override {
    if (number >= points()) return {0, 0, number == north_pole() ? 1.0 : -1.0};
    const Point at = point_at(number);
    const int i = at.i / (side_ / root_);
    const int j = at.j / (side_ / root_);
    const bool north = is_north(at.patch);
    const Vec3 a = ring_corner(at.patch, north);
    const Vec3 b = north ? ring_corner(at.patch, false) : Vec3{0, 0, -1};
    const Vec3 c = north ? Vec3{0, 0, 1} : ring_corner(at.patch + 1, true);
    const Vec3 opposite = ring_corner(at.patch + 1, north);
    return i >= j ? root_vertex({a, b, opposite}, {root_ - i, i - j, j})
                  : root_vertex({a, c, opposite}, {root_ - j, j - i, i});
  }

 private:
  static bool is_north(int d) { return d < 5; }
  static int next_north(int d) { return (d + 1) % 5; }
  static int next_south(int d) { return 5 + (d + 1) % 5; }
  static int last_north(int d) { return (d + 4) % 5; }
  static int last_south(int d) { return 5 + (d + 4) % 5; }

  int32_t north_pole() const { return points(); }
  int32_t south_pole() const { return points() + 1; }

  // The next three take i and j from 0 to the side inclusive.
  int32_t vertex(int d, int i, int j) const {
    if (i < side_ && j < side_) return point(d, i, j);
    if (is_north(d)) {
      if (j < side_) return point(d + 5, 0, j);
      return i == 0 ? north_pole() : point(next_north(d), 0, side_ - i);
    }
    if (i < side_) return point(next_north(d), i, 0);
    return j == 0 ? south_pole() : point(next_south(d), side_ - j, 0);
  }

  /// The edge between (i, j) and (i + 1, j).
  int32_t edge_along_i(int d, int i, int j) const {
    if (j < side_) return edge_of(point(d, i, j), kAB);
    return is_north(d) ? edge_along_j(next_north(d), 0, side_ - 1 - i)
                       : edge_along_i(next_north(d), i, 0);
  }

  /// The edge between (i, j) and (i, j + 1).
  int32_t edge_along_j(int d, int i, int j) const {
    if (i < side_) return edge_of(point(d, i, j), kAC);
    return is_north(d) ? edge_along_j(d + 5, 0, j) : edge_along_i(next_south(d), side_ - 1 - j, 0);
  }

  Borrowed borrowed(Point at) const override {
    const auto [d, i, j] = at;
    return {vertex(d, i + 1, j), vertex(d, i, j + 1), vertex(d, i + 1, j + 1),
            edge_along_j(d, i + 1, j), edge_along_i(d, i, j + 1)};
  }

  int32_t cell_below(Point at) const override {
    return is_north(at.patch) ? 2 * point(last_south(at.patch), at.i, side_ - 1) + 1
                              : 2 * point(last_south(at.patch), side_ - 1, side_ - 1 - at.i);
  }

  int32_t cell_beside(Point at) const override {
    return is_north(at.patch) ? 2 * point(last_north(at.patch), side_ - 1 - at.j, side_ - 1) + 1
                              : 2 * point(at.patch - 5, side_ - 1, at.j);
  }

  int32_t first_edge(int32_t number) const override {
    if (number < points()) return edge_of(number, kAB);
    return number == north_pole() ? edge_along_j(0, 0, side_ - 1) : edge_along_i(5, side_ - 1, 0);
  }

  int root_;
  int side_;
};

}  // namespace

std::shared_ptr<const Generator> icosahedral_generator(int root, int bisections) {
  return std::make_shared<Diamonds>(root, root << bisections);
}

}  // namespace fencil
