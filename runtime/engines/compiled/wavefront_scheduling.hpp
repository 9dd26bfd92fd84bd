// Chooses which consecutive statements run together as a wavefront, and with which lags.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"

namespace fencil {

struct ScheduledStatement {
  const Statement* statement;
  const StatementSchedule* schedule;
};

/// The statements of `batch` run one right after the other. The wavefronts come in that order and
/// share no statement. A statement that is in no wavefront runs alone.
std::vector<WavefrontSchedule> schedule_wavefronts(SchedulingContext& context,
                                                   std::span<const ScheduledStatement> batch);

}  // namespace fencil
