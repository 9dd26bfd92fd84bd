// Who computes which part of a with-loop.
//
// A kernel is handed start and stop in each dimension and finds its own legal indices, so it is
// right for any partition, and a scheduler is free to choose one.
#pragma once

#include <functional>
#include <memory>

#include "scheduler/index_set.hpp"

namespace fencil {

/// One segment, as a scheduler sees it.
struct Work {
  Box bounds;
  /// No tile may be longer than this in any dimension: per-worker buffers are sized by it. Zero
  /// sets no limit.
  std::array<int64_t, kMaxRank> tile{};
  /// A bit for each dimension that must not be cut at all, such as a scan's. It overrides `tile`.
  unsigned uncut = 0;

  bool may_cut(int d) const { return (uncut >> d & 1U) == 0; }
  /// The greatest extent that a tile may have in dimension `d`.
  int64_t longest(int d) const {
    return may_cut(d) && tile[d] > 0 ? std::min(tile[d], bounds.extent(d)) : bounds.extent(d);
  }
};

class Scheduler {
 public:
  using Body = std::function<void(const Box& tile, int worker)>;

  virtual ~Scheduler() = default;

  /// How many tiles may be in progress at once.
  virtual int workers() const = 0;

  /// Calls `body` on disjoint tiles, none empty, that cover `work.bounds`, and waits for them.
  /// `worker` is below workers(), and calls in progress within one run never share it. An exception
  /// from `body` reaches the caller. Several threads may call run() at once.
  virtual void run(const Work& work, const Body& body) = 0;
};

std::unique_ptr<Scheduler> make_sequential_scheduler();

/// A private TBB arena, started at first use. `threads` 0 takes every core that the process may
/// use, and a larger number is lowered to that. Work is cut no finer than `Work::tile` demands, and
/// a single tile runs on the caller's thread.
std::unique_ptr<Scheduler> make_tbb_scheduler(int threads);

}  // namespace fencil
