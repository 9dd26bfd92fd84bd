// Runs several passes over memory as one, although each reads nearby values that the pass before it
// has written. A pass is a statement, or one round of a statement in a time block.
//
// Along one axis, each pass follows the first at a distance of some rows, which is its lag. So the
// rows that it reads are finished and still in cache, and the rows that it overwrites are no longer
// needed. Each worker takes a slab and leaves out a wedge at either end, which widens with the lag.
// The wedges are computed afterwards. The two ends of all the rows make one wedge together, so that
// there is one for each slab.
//
// Where rows are too long for the cache, a worker goes through its slab once for each strip of
// columns. The strips of later passes lie further back by a lag too. On a periodic axis, a pass
// leaves out as many columns at the start, and its last strip goes around the end to cover them.
#pragma once

#include <functional>

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Some of the rows and columns of a WavefrontShape.
using Patch = std::array<Run, 2>;

/// Computes a patch of a pass, as far as the pass has it.
using WavefrontBody = std::function<void(size_t pass, const Patch& patch, int worker)>;

/// `lags` has one entry for each pass. Lags never decrease, nor exceed WavefrontShape::room().
void run_wavefront(const WavefrontShape& shape, std::span<const Lag> lags, Scheduler& scheduler,
                   const WavefrontBody& body);

}  // namespace fencil
