// Formulas for a closed surface that is made of patches of the triangular lattice. They give any
// element's neighbors and place, so a rank can generate its own part of a mesh alone.
//
//      C ----- D       The axes of a patch, A to B and A to C, are 120 degrees apart. Point p owns
//       \  1  / \      vertex p (A), cells 2p and 2p + 1 (ABD and ADC), and edges 3p to 3p + 2
//        \   / 0 \     (AB, AD and AC). Its other corners and sides belong to other points.
//          A ----- B
//
// The points are numbered row by row, and patch by patch.
#pragma once

#include <cstdint>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

class Generator {
 public:
  struct Shape {
    int32_t columns = 0;
    int32_t rows_per_patch = 0;
    int32_t patches = 1;
    /// The vertices after those of the points, such as poles.
    int32_t lone_vertices = 0;
    /// The fewest edges at a vertex.
    int least_degree = 6;
    Surface surface;
  };
  /// A row of a table, padded with missing neighbors.
  using Neighbors = std::array<int32_t, 6>;

  explicit Generator(const Shape& shape) : shape_(shape) {}
  virtual ~Generator() = default;

  const Shape& shape() const { return shape_; }
  int32_t points() const { return shape_.columns * shape_.rows_per_patch * shape_.patches; }
  int32_t count(Location location) const;
  static int width(BaseTable table);

  Neighbors row(BaseTable table, int32_t element) const;
  /// The rows of `elements`. That of a negative number has no neighbors.
  Table rows(BaseTable table, std::span<const int32_t> elements) const;

  /// The two vertices whose midpoint a vertex is. If it has none, root_place() says where it lies.
  virtual std::optional<std::array<int32_t, 2>> parents(int32_t vertex) const = 0;
  virtual Vec3 root_place(int32_t vertex) const = 0;

 protected:
  enum EdgeColor : uint8_t { kAB, kAD, kAC };
  static int32_t edge_of(int32_t point, EdgeColor color) { return 3 * point + color; }

  /// Column `i` and row `j` of a patch.
  struct Point {
    int patch, i, j;
  };
  Point point_at(int32_t number) const {
    const int row = number / shape_.columns;
    return {row / shape_.rows_per_patch, number % shape_.columns, row % shape_.rows_per_patch};
  }
  int32_t point(int patch, int i, int j) const {
    return (patch * shape_.rows_per_patch + j) * shape_.columns + i;
  }

  /// The corners and sides of a point's two cells that belong to other points.
  struct Borrowed {
    int32_t b, c, d;
    int32_t bd, cd;
  };

 private:
  virtual Borrowed borrowed(Point at) const = 0;
  /// The cell beyond AB in the first row of a patch, and that beyond AC in its first column.
  virtual int32_t cell_below(Point at) const = 0;
  virtual int32_t cell_beside(Point at) const = 0;
  virtual int32_t first_edge(int32_t vertex) const { return edge_of(vertex, kAB); }

  Neighbors around(int32_t vertex, Location wanted) const;

  Shape shape_;
};

/// Computes where a generator's vertices lie. It remembers recent ones, so it serves one thread.
class VertexPlaces {
 public:
  explicit VertexPlaces(const Generator& generator) : generator_(generator) {}

  Vec3 operator()(int32_t vertex);

 private:
  struct Known {
    int32_t vertex = -1;
    Vec3 place;
  };
  /// That is room for a few rows of the finest meshes.
  static constexpr int kBits = 14;

  const Generator& generator_;
  std::vector<Known> known_ = std::vector<Known>(1 << kBits);
};

}  // namespace fencil
