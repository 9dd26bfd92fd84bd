// Runs the schedule of one assignment or fold with compiled kernels.
#pragma once

#include "runtime/engines/compiled/execution.hpp"
#include "runtime/run/field_totals.hpp"

namespace fencil {

class CompiledStep final : public Step {
 public:
  CompiledStep(Execution& execution, const Statement& statement);
  ~CompiledStep() override;

  /// Has a schedule made for the resolved sets, and adopts it.
  void prepare(const std::vector<ResolvedSet>& resolved_sets) override;
  bool follow(const std::vector<ResolvedSet>& resolved_sets) override;
  void run() override;
  void rebind() override;

  const Statement& statement() const { return statement_; }
  const StatementSchedule& schedule() const { return schedule_; }
  bool is_prepared() const { return is_prepared_; }
  const std::vector<ResolvedSet>& sets() const { return sets_; }
  ReadPatterns& reads() const { return reads_; }
  std::span<const WithLoop> loops() const { return loops_; }

  /// A wavefront calls these in place of run(): begin(), then run_rows() for all rows in any order,
  /// then finish().
  void begin();
  void run_rows(Run rows, int worker, std::optional<int64_t> prefetch_distance);
  void finish();
  /// Computes the terms of a fold into a field, and leaves the field as it is.
  FieldTotals& run_terms();

  /// Says that an assignment is about to run without computing the terms of the fold after it.
  void drop_terms();

  /// The first step of the batch for which the execution has chosen this step's wavefront, or has
  /// chosen none. It is null until then.
  const Step* batch = nullptr;
  bool is_in_wavefront = false;

 private:
  /// Allocates the memory that the schedule needs, and binds the kernels' arguments.
  void adopt(StatementSchedule schedule);
  void report_loops() const;
  /// The step of the fold that this assignment may carry. It is null if there is none yet.
  CompiledStep* next_fold() const;
  std::vector<WithLoop> bind_loops(std::span<const LoopSchedule> schedules) const;
  void make_copies();
  /// The bytes from a field to the copy that the statement reads in its place, or 0.
  int64_t distance_to_copy(FieldId id) const;

  Execution& execution_;
  Environment& environment_;
  const Module& m_;
  const Statement& statement_;
  ReadPatterns& reads_;
  bool is_prepared_ = false;
  /// The sets that the schedule was made for, and those that it has been moved to.
  std::vector<ResolvedSet> first_sets_;
  std::vector<ResolvedSet> sets_;
  StatementSchedule schedule_;
  /// The memory of StatementSchedule::copies, which is kept from one schedule to the next.
  std::map<FieldId, Field> copies_;
  /// One for each of the schedule's loops, and one for each of its late loops.
  std::vector<WithLoop> loops_;
  std::vector<WithLoop> late_loops_;
  /// Null unless the statement is a fold.
  std::unique_ptr<Totals> totals_;
  /// For an assignment, the fold that it may carry, or null. See carried_folds.hpp.
  const Statement* carried_ = nullptr;
  /// For a fold, whether the assignment before it adds the terms in this run.
  bool is_carried_ = false;
  /// The totals that the loops add their terms to in this run, or null.
  Totals* receiver_ = nullptr;
  /// What one run adds to the execution's counters.
  Counters per_run_;
};

}  // namespace fencil
