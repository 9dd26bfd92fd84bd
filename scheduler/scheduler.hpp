// Who computes which part of a with-loop.
//
// A kernel is handed start and stop in each dimension and finds its own legal indices, so it is right
// for any partition, and a scheduler is free to choose one.
#pragma once

#include <functional>
#include <memory>

#include "scheduler/index_set.hpp"

namespace fencil {

/// One segment, as a scheduler sees it.
struct Work {
  Box bounds;
  /// No tile may be longer than this in any dimension: per-worker buffers are sized by it.
  std::array<int64_t, kMaxRank> tile{};
  /// A bit for each dimension that must not be cut at all, such as a scan's.
  unsigned uncut = 0;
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

/// A private TBB arena, started at first use. `threads` 0 takes every core that the process may use.
std::unique_ptr<Scheduler> make_tbb_scheduler(int threads);

}  // namespace fencil
