// An Executor that makes the schedules of a fencil's statements and runs none of them. It needs no
// machine code, so a schedule can be printed or tested for the price of planning alone.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"
#include "runtime/run/sequence.hpp"

namespace fencil {

class ScheduleCollector final : public Executor {
 public:
  ScheduleCollector(Environment& environment, const Compilation& compilation,
                    const MachineModel& machine, TimeBlocking time_blocking);

  std::unique_ptr<Step> make_step(const Statement& statement) override;
  Backlog* backlog_for(const Statement* loop, std::span<const RoundStatement> round,
                       const Window& window) override;

  /// Prepares the statements of `sequence`, whose steps must come from this executor. Throws the
  /// Error that a run would throw for a wrong index set or a read that leaves its field.
  ProgramSchedule collect(Sequence& sequence);

 private:
  SchedulingContext context_;
  /// The position of each statement in ProgramSchedule::statements.
  std::map<const Statement*, int> numbers_;
  ProgramSchedule schedule_;
};

}  // namespace fencil
