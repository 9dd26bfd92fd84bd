// The rotations and reflections that map a lattice onto itself, worked out from its lookup table.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/mesh/lattice/tiling.hpp"

namespace fencil::lattice {

/// The distance between two lattice points.
struct Offset {
  int64_t i = 0;
  int64_t j = 0;

  Offset operator-(const Offset& other) const { return {i - other.i, j - other.j}; }
  Offset operator*(int64_t factor) const { return {i * factor, j * factor}; }
  auto operator<=>(const Offset&) const = default;
};

inline Offset point_of(const LatticeMove& position) { return {position.di, position.dj}; }
inline int64_t dot(const Offset& a, const Offset& b) { return a.i * b.i + a.j * b.j; }
inline int64_t cross(const Offset& a, const Offset& b) { return a.i * b.j - a.j * b.i; }

struct Symmetry {
  /// The rows of the matrix that maps offsets.
  std::array<Offset, 2> matrix;
  /// Where the element at the origin goes, by Location and then by color.
  std::array<std::vector<LatticeMove>, 3> images;
  /// How each tile falls on its image, by face color.
  std::vector<Alignment> alignments;

  Offset apply(const Offset& offset) const {
    return {dot(matrix[0], offset), dot(matrix[1], offset)};
  }
  LatticeMove apply(Location location, const LatticeMove& position) const {
    const Offset point = apply(point_of(position));
    return LatticeMove{static_cast<int>(point.i), static_cast<int>(point.j)}.then(
        images[index_of(location)][position.color]);
  }
};

/// Returns all symmetries up to translations by whole points, with the identity first.
std::vector<Symmetry> find_symmetries(const Tiling& tiling);

}  // namespace fencil::lattice
