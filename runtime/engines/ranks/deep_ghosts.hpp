// Chooses how deep the ghosts of a loop are, so that several rounds need only one exchange.
//
// A rank computes each statement on its slice and on the ghosts around it. Wrong values creep in
// from the outer edge, by the statement's reach each time. So the ghosts are fetched again before
// those values would get to the slice. That spares messages if the slices are small. If they are
// large, it lets the rank run a time block.
#pragma once

#include "runtime/engines/ranks/round_survey.hpp"

namespace fencil {

struct GhostCosts {
  TimeBlocking time_blocking = TimeBlocking::WhereItPays;
  /// The argument for CacheSizes::of().
  int64_t cache_bytes = 0;
};

/// A rank's slice together with its ghosts.
struct WideSlice {
  /// The rounds between two exchanges.
  int64_t rounds = 1;
  /// The indices along the divided axes.
  IndicesByAxis indices;
  Window window;
  /// Whether the ghosts are this deep only for the sake of a time block.
  bool needs_time_block = false;
};

/// Collective. The result has the same number of rounds on all ranks, which is 1 if deep ghosts do
/// not pay.
WideSlice choose_wide_slice(Environment& environment, std::span<const RoundStatement> round,
                            const RoundSurvey& survey, const GhostCosts& costs, bool may_block);

}  // namespace fencil
