// Ten patches, the diamonds, each made of two faces of the icosahedron.
//
// Apart from the poles, the icosahedron has an upper and a lower ring of five corners. The corners
// (0, 0), (side, 0), (0, side) and (side, side) of a diamond are:
//
//   diamond k, in the north:      upper k, lower k, the north pole, upper k + 1
//   diamond 5 + k, in the south:  lower k, the south pole, upper k + 1, lower k + 1
#include <numbers>
#include <utility>

#include "runtime/mesh/generators.hpp"
#include "runtime/mesh/patch_tables.hpp"

namespace fencil {
namespace {

constexpr int kDiamonds = 10;

/// The numbers of vertices and edges, for i and j from 0 to `side` inclusive.
struct Diamonds {
  int side;

  static bool is_north(int d) { return d < 5; }
  static int next_north(int d) { return (d + 1) % 5; }
  static int next_south(int d) { return 5 + (d + 1) % 5; }

  int32_t points() const { return kDiamonds * side * side; }
  int32_t north_pole() const { return points(); }
  int32_t south_pole() const { return points() + 1; }
  int32_t point(int d, int i, int j) const { return (d * side + j) * side + i; }

  int32_t vertex(int d, int i, int j) const {
    if (i < side && j < side) return point(d, i, j);
    if (is_north(d)) {
      if (j < side) return point(d + 5, 0, j);
      return i == 0 ? north_pole() : point(next_north(d), 0, side - i);
    }
    if (i < side) return point(next_north(d), i, 0);
    return j == 0 ? south_pole() : point(next_south(d), side - j, 0);
  }

  /// The edge between (i, j) and (i + 1, j).
  int32_t edge_along_i(int d, int i, int j) const {
    if (j < side) return PatchTables::edge_of(point(d, i, j), PatchTables::kAB);
    return is_north(d) ? edge_along_j(next_north(d), 0, side - 1 - i)
                       : edge_along_i(next_north(d), i, 0);
  }

  /// The edge between (i, j) and (i, j + 1).
  int32_t edge_along_j(int d, int i, int j) const {
    if (i < side) return PatchTables::edge_of(point(d, i, j), PatchTables::kAC);
    return is_north(d) ? edge_along_j(d + 5, 0, j) : edge_along_i(next_south(d), side - 1 - j, 0);
  }
};

Vec3 ring_corner(int k, bool upper) {
  return unit_vector(
      {(2 * (k % 5) + (upper ? 1 : 2)) * std::numbers::pi / 5, std::atan(upper ? 0.5 : -0.5)});
}

/// The point at the fraction `distributed` of the great-circle arc from `a` to `b`.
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

void place_root(const Diamonds& diamonds, int root, std::vector<Vec3>& vertices) {
  const int spacing = diamonds.side / root;
  vertices[diamonds.north_pole()] = {0, 0, 1};
  vertices[diamonds.south_pole()] = {0, 0, -1};
  for (int d = 0; d < kDiamonds; ++d) {
    const bool north = Diamonds::is_north(d);
    const Vec3 a = ring_corner(d, north);
    const Vec3 b = north ? ring_corner(d, false) : Vec3{0, 0, -1};
    const Vec3 c = north ? Vec3{0, 0, 1} : ring_corner(d + 1, true);
    const Vec3 opposite = ring_corner(d + 1, north);
    for (int j = 0; j < root; ++j) {
      for (int i = 0; i < root; ++i) {
        vertices[diamonds.point(d, i * spacing, j * spacing)] =
            i >= j ? root_vertex({a, b, opposite}, {root - i, i - j, j})
                   : root_vertex({a, c, opposite}, {root - j, j - i, i});
      }
    }
  }
}

/// Places the midpoints between the vertices that are `spacing` apart.
void bisect(const Diamonds& diamonds, int spacing, std::vector<Vec3>& vertices) {
  const int half = spacing / 2;
  for (int d = 0; d < kDiamonds; ++d) {
    for (int j = 0; j < diamonds.side; j += spacing) {
      for (int i = 0; i < diamonds.side; i += spacing) {
        for (const auto& [di, dj] : {std::pair{half, 0}, {half, half}, {0, half}}) {
          vertices[diamonds.point(d, i + di, j + dj)] =
              normalized(vertices[diamonds.point(d, i, j)] +
                         vertices[diamonds.vertex(d, i + 2 * di, j + 2 * dj)]);
        }
      }
    }
  }
}

Placement place_sphere(const Diamonds& diamonds, int root) {
  Placement placement{.surface = {.radius = kEarthRadius}};
  std::vector<Vec3>& vertices = placement.points[Location::Vertex];
  vertices.resize(diamonds.points() + 2);
  place_root(diamonds, root, vertices);
  for (int spacing = diamonds.side / root; spacing > 1; spacing /= 2) {
    bisect(diamonds, spacing, vertices);
  }
  return placement;
}

}  // namespace

MeshParts icosahedral_mesh(int root, int bisections) {
  const Diamonds diamonds{root << bisections};
  const int side = diamonds.side;
  PatchTables tables(diamonds.points(), diamonds.points() + 2);
  for (int d = 0; d < kDiamonds; ++d) {
    for (int j = 0; j < side; ++j) {
      for (int i = 0; i < side; ++i) {
        tables.set_point(diamonds.point(d, i, j), {.b = diamonds.vertex(d, i + 1, j),
                                                   .c = diamonds.vertex(d, i, j + 1),
                                                   .d = diamonds.vertex(d, i + 1, j + 1),
                                                   .bd = diamonds.edge_along_j(d, i + 1, j),
                                                   .cd = diamonds.edge_along_i(d, i, j + 1)});
      }
    }
  }
  tables.set_lone_vertex(diamonds.north_pole(), diamonds.edge_along_j(0, 0, side - 1));
  tables.set_lone_vertex(diamonds.south_pole(), diamonds.edge_along_i(5, side - 1, 0));
  MeshParts parts = std::move(tables).finish();
  parts.place = [diamonds, root] { return place_sphere(diamonds, root); };
  parts.root = root;
  parts.bisections = bisections;
  return parts;
}

}  // namespace fencil
