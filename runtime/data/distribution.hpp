// Decides at run time what is divided among the ranks, and how.
#pragma once

#include <optional>

#include "scheduler/ranks/box_partition.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

struct Distribution {
  enum class When : uint8_t { Large, Always, Never };

  /// Null in one process.
  std::shared_ptr<Communicator> ranks;
  When when = When::Large;
  std::shared_ptr<const RankScheduler> scheduler = make_slab_scheduler();

  /// For something of so many columns, and so many values in all. Columns count first, so that a
  /// surface field and the levels above it are treated alike.
  bool wanted(int64_t columns, int64_t values) const;

  /// Nothing if it stays replicated. `dimensions` may be cut, the most wanted first.
  std::optional<BoxPartition> cut(const Box& bounds, std::span<const int> dimensions) const;
};

}  // namespace fencil
