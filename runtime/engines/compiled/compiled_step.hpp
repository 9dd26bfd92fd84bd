// Runs the schedule of one assignment or fold with compiled kernels.
#pragma once

#include "runtime/engines/compiled/execution.hpp"

namespace fencil {

class CompiledStep final : public Step {
 public:
  CompiledStep(Execution& execution, const Statement& statement);

  /// Has a schedule made for the resolved sets, and adopts it.
  void prepare(const std::vector<ResolvedSet>& resolved_sets) override;
  void run() override;
  void rebind() override;

  const Statement& statement() const { return statement_; }
  const StatementSchedule& schedule() const { return schedule_; }

  /// A wavefront calls these in place of run(): begin(), then run_rows() for all rows in any order,
  /// then finish().
  void begin();
  void run_rows(int64_t start, int64_t stop, int worker);
  void finish();

 private:
  /// Allocates the memory that the schedule needs, and binds the kernels' arguments.
  void adopt(StatementSchedule schedule);
  std::vector<WithLoop> bind_loops(std::span<const LoopSchedule> schedules) const;
  void copy(FieldId field, const Box& box);
  int64_t origin_of(const Buffer& buffer) const;

  Execution& execution_;
  Environment& environment_;
  const Module& m_;
  const Statement& statement_;
  StatementSchedule schedule_;
  /// The memory of StatementSchedule::copies, which is kept from one schedule to the next.
  std::map<FieldId, Field> copies_;
  /// One for each of the schedule's loops, and one for each of its late loops.
  std::vector<WithLoop> loops_;
  std::vector<WithLoop> late_loops_;
  /// Null unless the statement is a fold.
  std::unique_ptr<Totals> totals_;
  /// What one run adds to the execution's counters.
  Counters per_run_;
};

}  // namespace fencil
