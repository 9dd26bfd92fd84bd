// Runs several statements in one pass over memory, although each reads what the one before wrote
// nearby.
//
// Along one axis, each statement follows the one before at a distance of `reach` rows, so what it
// reads is finished and still in cache, and what it overwrites is no longer needed. Each worker
// takes a slab and leaves a wedge at either end, which widens with each statement; the wedges are
// filled in afterwards.
#pragma once

#include <functional>

#include "scheduler/scheduler.hpp"

namespace fencil {

struct Wavefront {
  int statements = 0;
  /// The rows of all statements together.
  int64_t start = 0;
  int64_t stop = 0;
  /// No statement reads a field that one of them writes more than this many rows away.
  int64_t reach = 0;
  int64_t rows_per_step = 1;

  /// Computes those of a statement's rows that lie from `start` up to `stop`.
  using Body = std::function<void(int statement, int64_t start, int64_t stop, int worker)>;

  void run(Scheduler& scheduler, const Body& body) const;
};

}  // namespace fencil
