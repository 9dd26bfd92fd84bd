// A piece of a mesh that lies flat on the lattice, before it has a place in storage.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "runtime/mesh/lattice/surface.hpp"
#include "runtime/mesh/lattice/symmetry.hpp"

namespace fencil::lattice {

/// The smallest rectangle around some points.
struct Box {
  Offset low{std::numeric_limits<int32_t>::max(), std::numeric_limits<int32_t>::max()};
  Offset high{std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::min()};

  void add(const Offset& point) {
    low = {std::min(low.i, point.i), std::min(low.j, point.j)};
    high = {std::max(high.i, point.i), std::max(high.j, point.j)};
  }
  int64_t rows() const { return high.i - low.i + 1; }
  int64_t columns() const { return high.j - low.j + 1; }
};

/// An element, and where it lies on the lattice.
struct Site {
  int32_t element = -1;
  LatticeMove at;
};

/// No element is in two patches, or twice in one. If two elements have the same position, the first
/// gets it when the patches are stacked.
struct Patch {
  /// The patch's elements, by Location.
  std::array<std::vector<Site>, 3> sites;

  int64_t size() const {
    return static_cast<int64_t>(sites[0].size() + sites[1].size() + sites[2].size());
  }
};

/// Gives each element to the first patch that asks for it.
class Claims {
 public:
  explicit Claims(const Mesh& mesh) {
    for (const Location location : kLocations) {
      taken_[index_of(location)].resize(mesh.count(location));
    }
  }

  void add(Patch& patch, Location location, int32_t element, const LatticeMove& at) {
    auto taken = taken_[index_of(location)][element];
    if (taken) return;
    taken = true;
    patch.sites[index_of(location)].push_back({element, at});
  }

 private:
  std::array<std::vector<bool>, 3> taken_;
};

/// A set of positions anywhere in the plane, kept as bit masks of 8 x 8 points.
class PositionSet {
 public:
  /// Adds a position, and returns false if it was there already.
  bool insert(const LatticeMove& at) {
    const auto block = [](int coordinate) {
      return uint64_t{static_cast<uint32_t>(coordinate) >> 3U};
    };
    uint64_t& mask =
        blocks_[block(at.di) << 35U | block(at.dj) << 6U | static_cast<uint64_t>(at.color)];
    const uint64_t bit = uint64_t{1} << ((at.di & 7) * 8 + (at.dj & 7));
    const bool is_new = (mask & bit) == 0;
    mask |= bit;
    return is_new;
  }

 private:
  static_assert(LookupTable::kMaxColors <= 64, "a color takes six bits of the key");
  std::unordered_map<uint64_t, uint64_t> blocks_;
};

}  // namespace fencil::lattice
