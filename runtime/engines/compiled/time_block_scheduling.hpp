// Chooses whether several rounds of a loop run as one wavefront, how many, and in which shape.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"
#include "runtime/run/backlog.hpp"

namespace fencil {

/// Gives the schedule of a statement that computes, or null if it has none yet.
using ScheduleOf = std::function<const StatementSchedule*(const RoundStatement&)>;

/// Returns nothing if the rounds run one by one. The result is right for any values of the scalars,
/// and it is fast for those that they have now.
std::optional<TimeBlockSchedule> schedule_time_block(SchedulingContext& context,
                                                     std::span<const RoundStatement> round,
                                                     const Window& window,
                                                     const ScheduleOf& schedule_of);

}  // namespace fencil
