// A mesh as polygons that are glued along their sides: what lattice discovery walks on.
//
// In the primal view the polygons ("faces") are cells and their corners ("nodes") are vertices. The
// dual view swaps the two, which turns a pentagon among hexagons into a node of degree five.
// Faces are chained together from their edges, so no table's slot order matters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/mesh/mesh.hpp"

namespace fencil::lattice {

struct View {
  Location face;
  Location node;
  const char* face_edges;
  const char* edge_nodes;
};

inline constexpr View kPrimal{Location::Cell, Location::Vertex, "C2E", "E2V"};
inline constexpr View kDual{Location::Vertex, Location::Cell, "V2E", "E2C"};

constexpr size_t index_of(Location location) { return static_cast<size_t>(location); }

class Surface {
 public:
  /// One side of one face. It runs from `node` to the node of the next side.
  struct Side {
    int32_t node = -1;
    int32_t edge = -1;
    /// The face across this side, or -1 at a boundary and where more than two faces meet.
    int32_t across = -1;
    /// The number of this side among the sides of `across`.
    uint8_t twin = 0;
    /// Whether both faces run along this side the same way, which means that their windings differ.
    bool same_direction = false;
  };

  Surface(const Mesh& mesh, const View& view);

  int32_t faces() const { return static_cast<int32_t>(sizes_.size()); }
  /// The number of sides; 0 for a face whose edges form no polygon.
  int size(int32_t face) const { return sizes_[face]; }
  const Side& side(int32_t face, int k) const { return sides_[face * stride_ + k]; }

  /// For each node, the number of faces around it, or 0 if they do not enclose it.
  const std::vector<int32_t>& degrees() const { return degrees_; }
  /// Whether every side has a face across it.
  bool is_closed() const { return closed_; }

 private:
  void chain_faces(const Table& face_edges, const Table& edge_nodes);
  void glue_faces(const Table& edge_nodes);
  void count_degrees(int64_t nodes);

  size_t stride_ = 0;
  std::vector<uint8_t> sizes_;
  std::vector<Side> sides_;
  std::vector<int32_t> degrees_;
  bool closed_ = true;
};

}  // namespace fencil::lattice
