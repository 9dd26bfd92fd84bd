// The arithmetic of a periodic axis.
//
// A position is never wrapped by a move. It may lie anywhere, and each field wraps it when it is
// read. So shifts add up, and stages have halos, as on any other axis.
#pragma once

#include <compare>
#include <cstdint>

namespace fencil {

/// The `count` indices from `first` on, one of which stands for each index of a periodic axis. A
/// count of 0 means that nothing wraps.
struct Period {
  int64_t first = 0;
  int64_t count = 0;

  explicit operator bool() const { return count > 0; }
  int64_t stop() const { return first + count; }
  /// The distance from 0 up to `count` that leads to the same index as `distance` does.
  int64_t forward(int64_t distance) const {
    return distance % count + (distance % count < 0 ? count : 0);
  }
  int64_t wrap(int64_t index) const {
    return count == 0 ? index : first + forward(forward(index) - first);
  }
  auto operator<=>(const Period&) const = default;
};

}  // namespace fencil
