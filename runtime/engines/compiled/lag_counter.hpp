// Finds how far each pass of a wavefront must stay behind the first one, so that it reads only
// finished values and overwrites none that an earlier pass still needs.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// One use of a field by a pass.
struct Touch {
  /// Any number that tells the memory of one field from that of another, such as its address.
  int64_t memory = 0;
  bool writes = false;
  /// For a read, how far it may lie from the position that is being computed.
  Lag distance{};
};

class LagCounter {
 public:
  /// Lags along the columns are multiples of `column_granule`.
  explicit LagCounter(int64_t column_granule) : column_granule_(column_granule) {}

  /// Adds a pass after all the others, and returns the least lag that it can have.
  Lag add(std::span<const Touch> touches);
  void clear();

 private:
  struct Uses {
    /// The lag of the last pass that wrote the memory.
    std::optional<Lag> written;
    /// The lag from which on the memory is no longer read.
    Lag free{};
  };

  int64_t column_granule_;
  Lag last_{};
  std::map<int64_t, Uses> uses_;
};

}  // namespace fencil
