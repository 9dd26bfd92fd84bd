// Work cut into a grid of tiles of near-equal size, as few as its limits allow.
#pragma once

#include "scheduler/threads/scheduler.hpp"

namespace fencil {

class Tiling {
 public:
  /// Cuts in the last dimension lie at multiples of this length from the start, unless tiles must
  /// be shorter. Then only the last tile of a row ends in a partial vector.
  static constexpr int64_t kAlignment = 16;

  /// Throws std::length_error if there would be more than 2^62 tiles.
  explicit Tiling(const Work& work);

  int64_t count() const { return count_; }
  /// Returns the tile with this number. Tiles are numbered in row-major order.
  Box tile(int64_t number) const;
  /// The number of pieces into which a tile tapers. Each is half of what the earlier ones leave,
  /// and the last is the rest.
  int pieces() const { return pieces_; }
  Box piece(int64_t number, int n) const;

 private:
  /// One dimension, cut into `parts` parts of `units` units with `unit` indices each. The parts
  /// from `first_long` on have one more unit. The long parts come last because the very last unit
  /// may be incomplete.
  struct Split {
    int64_t parts = 1;
    int64_t unit = 1;
    int64_t units = 0;
    int64_t first_long = 1;

    int64_t offset(int64_t part) const {
      return (part * units + std::max<int64_t>(part - first_long, 0)) * unit;
    }
  };

  Box bounds_;
  std::array<Split, kMaxRank> splits_{};
  int64_t count_ = 0;
  int tapered_;
  int pieces_ = 1;
};

}  // namespace fencil
