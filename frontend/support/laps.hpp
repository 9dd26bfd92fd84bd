// The time that each part of a compilation takes.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace fencil {

/// In nanoseconds, on a clock that never goes back.
inline int64_t ticks() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

struct Laps {
  struct Lap {
    /// A string literal, so it outlives the lap.
    std::string_view name;
    int64_t start;
    int64_t stop;
  };

  /// Records that the part called `name` has just ended.
  void mark(std::string_view name) {
    all.push_back({name, all.empty() ? start : all.back().stop, ticks()});
  }

  int64_t start = ticks();
  std::vector<Lap> all;
};

}  // namespace fencil
