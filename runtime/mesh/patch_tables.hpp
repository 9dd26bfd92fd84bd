// The tables of a closed surface that is made of patches of the triangular lattice.
//
//      C ----- D       The axes of a patch, A to B and A to C, are 120 degrees apart. Point p owns
//       \  1  / \      vertex p (A), cells 2p and 2p + 1 (ABD and ADC), and edges 3p to 3p + 2
//        \   / 0 \     (AB, AD and AC). Its other corners and sides belong to other points.
//          A ----- B
#pragma once

#include <cstdint>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

class PatchTables {
 public:
  enum EdgeColor : uint8_t { kAB, kAD, kAC };
  static int32_t edge_of(int32_t point, EdgeColor color) { return 3 * point + color; }

  /// The corners and sides of a point's two cells that belong to other points.
  struct Borrowed {
    int32_t b, c, d;
    int32_t bd, cd;
  };

  /// The vertices numbered from `points` on, such as poles, belong to no point.
  PatchTables(int32_t points, int32_t vertices);

  void set_point(int32_t point, const Borrowed& borrowed);
  /// Names the first edge of a vertex that belongs to no point.
  void set_lone_vertex(int32_t vertex, int32_t edge) { v2e_.row(vertex)[0] = edge; }

  MeshParts finish() &&;

 private:
  void walk_around(int32_t vertex);

  Table c2v_, c2e_, e2v_, e2c_, v2e_, v2c_;
};

}  // namespace fencil
