// Runs the rounds of a loop backwards.
//
// Each round is replayed from the state that it started with. Some of those states are kept as
// checkpoints, on a stack, and the others are computed again from the checkpoint before. The
// schedule is Griewank's binomial one: with c checkpoints, and each round computed at most r + 1
// times, it reverses (c + r)! / (c! r!) rounds. A round gives the same bits each time, so the
// number of checkpoints changes no result.
#pragma once

#include "frontend/derive/derivative.hpp"
#include "frontend/derive/replays.hpp"

namespace fencil::derive {

/// What takes the place of a statement, and what goes back through it.
struct TwoWays {
  Body forward;
  Body backward;
};

/// `round` replays the loop's block and goes back through it. Checkpoints lie along `stack`.
TwoWays reverse_loop(Module& m, const Statement& loop, const Replay& round, AxisId stack,
                     const Derivative& limits);

}  // namespace fencil::derive
