// Carries the schedule of a statement over to index sets that have moved, or changed their size a
// little. The tiles and buffers stay, so this takes a fraction of the time of scheduling.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"

namespace fencil {

/// `schedule` was made for the sets `first`, and is now for the sets `before`. Changes it to be for
/// the sets `now`, apart from its copies. Returns false if the statement needs a new schedule. The
/// boxes of the old one are then undefined.
bool move_schedule(const SchedulingContext& context, StatementSchedule& schedule,
                   std::span<const ResolvedSet> first, std::span<const ResolvedSet> before,
                   std::span<const ResolvedSet> now);

}  // namespace fencil
