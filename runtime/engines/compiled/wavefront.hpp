// Runs several statements in one pass over memory, although each reads nearby values that the
// statement before it has written.
//
// Along one axis, each statement follows the one before at a distance of `reach` rows. So the rows
// that it reads are finished and still in cache, and the rows that it overwrites are no longer
// needed. Each worker takes a slab and leaves out a wedge at either end, which widens with each
// statement. The wedges are computed afterwards. On a periodic axis, the two ends of all the rows
// make one more wedge.
#pragma once

#include <functional>

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Computes the rows from `start` up to `stop` of a statement, as far as the statement has them.
/// Statements count from the first of the wavefront.
using WavefrontBody = std::function<void(int statement, int64_t start, int64_t stop, int worker)>;

void run_wavefront(const WavefrontSchedule& wave, Scheduler& scheduler, const WavefrontBody& body);

}  // namespace fencil
