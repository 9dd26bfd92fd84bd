// A mesh laid out on Cartesian points.
//
// Patches (the diamonds of a sphere, an unrolled torus or limited area) are stacked into one array
// of `rows` by `pitch` points. The element of color c at point (i, j) is stored at position
// (i * colors + c) * pitch + j. A point may lack some of its elements: those are holes. Elements
// that no patch holds (the poles) follow after the last row. host_lattice.hpp has other orders.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frontend/color/lookup_table.hpp"
#include "runtime/mesh/mesh.hpp"
#include "runtime/mesh/numbering.hpp"

namespace fencil {

/// How far apart in storage a location's elements are, from one row, color or column to the next.
struct Spacing {
  int64_t row = 0;
  int64_t color = 0;
  int64_t column = 0;

  int64_t position(int64_t i, int64_t c, int64_t j) const {
    return i * row + c * color + j * column;
  }
};

struct Lattice {
  /// The table that the patches were grown from.
  LookupTable lookup;
  /// Whether the user supplied `lookup`.
  bool custom = false;
  int64_t rows = 0;
  int64_t pitch = 0;
  /// The first row of each patch.
  std::vector<int64_t> patch_rows;
  /// Where the elements are stored, by Location.
  std::array<Numbering, 3> numberings;

  /// The order in storage. Rows is described above. The others are found in a host's own
  /// numbering, where each position is the element's number.
  enum class Order : uint8_t { Rows, HostByPoint, HostByColor, HostByRow };
  Order order = Order::Rows;

  bool is_hosts() const { return order != Order::Rows; }
  Spacing spacing(Location location) const {
    const int64_t n = colors(location);
    if (order == Order::HostByPoint) return {n * pitch, 1, n};
    return order == Order::HostByColor ? Spacing{pitch, rows * pitch, 1}
                                       : Spacing{n * pitch, pitch, 1};
  }
  /// The row and the column of a storage position. All positions after the last row count as the
  /// first point of one more row.
  std::array<int64_t, 2> point_of(Location location, int64_t position) const {
    if (position >= rows * pitch * colors(location)) return {rows, 0};
    const Spacing apart = spacing(location);
    return {position / apart.row % rows, position / apart.column % pitch};
  }
  int colors(Location location) const { return lookup.colors.at(std::string(name_of(location))); }
  const Numbering& numbering(Location location) const {
    return numberings[static_cast<size_t>(location)];
  }
};

struct Discovery {
  std::optional<Lattice> lattice;
  /// Why no lattice was found, if none was.
  std::string reason;
};

/// Finds a lattice from the tables alone: one of the built-in ones, or `custom` if given.
Discovery discover_lattice(const Mesh& mesh, const LookupTable* custom = nullptr);

}  // namespace fencil
