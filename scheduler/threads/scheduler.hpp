// Decides which thread computes which tile of a with-loop.
//
// A kernel is handed start and stop in each dimension and finds its own legal indices. So a kernel
// is correct for any tiles, and a scheduler is free to choose them.
#pragma once

#include <functional>
#include <memory>

#include "scheduler/sets/index_set.hpp"

namespace fencil {

/// One segment, as a scheduler sees it.
struct Work {
  Box bounds;
  /// The greatest length of a tile in each dimension, by which the workers' buffers are sized. Zero
  /// sets no limit.
  std::array<int64_t, kMaxRank> tile{};
  /// A bit for each dimension that must not be cut at all, such as a scan's. It overrides `tile`.
  unsigned uncut = 0;
  /// A worker's last tile is worth cutting along this dimension, so that all workers end together.
  /// No piece should be shorter than `finest`, and with 0 there are no pieces.
  int tapered = 0;
  int64_t finest = 0;

  bool may_cut(int d) const { return (uncut >> d & 1U) == 0; }
  /// The greatest extent that a tile may have in dimension `d`.
  int64_t longest(int d) const {
    return may_cut(d) && tile[d] > 0 ? std::min(tile[d], bounds.extent(d)) : bounds.extent(d);
  }
  bool is_one_tile() const {
    for (int d = 0; d < bounds.rank; ++d) {
      if (bounds.extent(d) == 0 || longest(d) < bounds.extent(d)) return false;
    }
    return true;
  }
  bool operator==(const Work&) const = default;
};

class Scheduler {
 public:
  using Body = std::function<void(const Box& tile, int worker)>;

  virtual ~Scheduler() = default;

  /// How many tiles may be in progress at once.
  virtual int workers() const = 0;

  /// Calls `body` on disjoint tiles, none empty, that cover `work.bounds`, and waits for them.
  /// `worker` is below workers(), and calls in progress within one run never have the same
  /// `worker`. An exception from `body` reaches the caller. Several threads may call run() at once.
  virtual void run(const Work& work, const Body& body) = 0;
  /// Like run(), but the calling thread calls `watch` again and again while it only waits for
  /// others. An exception from `watch` reaches the caller, once the others have ended.
  virtual void run_watched(const Work& work, const Body& body,
                           const std::function<void()>& /*watch*/) {
    run(work, body);
  }
};

std::unique_ptr<Scheduler> make_sequential_scheduler();

/// Returns a scheduler with a private TBB arena, which starts at first use. If `threads` is 0 or
/// exceeds the cores that the process may use, the scheduler takes all of those cores. Work is cut
/// no finer than `Work::tile` demands, except as `Work::finest` invites, and a single tile runs on
/// the caller's thread.
std::unique_ptr<Scheduler> make_tbb_scheduler(int threads);

}  // namespace fencil
