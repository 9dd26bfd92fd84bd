// Runs the statements of a fencil in order, whichever engine computes them.
#pragma once

#include <set>

#include "runtime/run/executor.hpp"
#include "runtime/run/read_patterns.hpp"
#include "runtime/run/swapped_fields.hpp"

namespace fencil {

using AfterStep = std::function<void(int64_t done)>;

class Sequence {
 public:
  /// The statements have no calls, and must outlive the sequence. `threads` may be null if the
  /// sequence is never run.
  Sequence(Environment& environment, const std::vector<Statement>& body, Executor& engine,
           Scheduler* threads);

  /// Runs the statements as the block of a loop with `steps` rounds. Each round first checks every
  /// statement that does not depend on an earlier one's result. `after_step`, if set, gets the
  /// number of rounds that are done, once for each round.
  void run(int64_t steps, const AfterStep& after_step);
  /// How many steps of the last run ended at one time. Its last group of steps may be smaller.
  int64_t steps_at_a_time() const { return steps_at_a_time_; }
  /// How many whole steps all runs have done, those of interrupted runs too.
  int64_t steps_done() const { return steps_done_; }
  /// The share of the present run that is done, by its steps and the rounds of its open `for`
  /// loops.
  double progress() const;
  /// Runs nothing, and checks the statements whose `controls` are all among the `known` scalars.
  void check(const std::set<FieldId>& known) { foresee(entries_, &known); }
  /// Prepares each statement that depends on no earlier result, and runs nothing. Returns the
  /// assignments and folds among them, grouped into the batches that run() gives to the executor.
  std::vector<std::vector<const Statement*>> foreseen_batches();
  /// Calls Executor::backlog_for() for the steps and for each loop, as a run would.
  void offer_loops();
  void rebind();

 private:
  struct Entry {
    const Statement* statement = nullptr;
    std::unique_ptr<Step> step;
    ReadPatterns reads;
    /// The sets for which the statement was last prepared.
    std::vector<ResolvedSet> sets;
    /// The sets from the time before, whose memory the next ones take.
    std::vector<ResolvedSet> next_sets;
    /// The scalars and the single elements on which the statement's sets, offsets, condition or
    /// bounds depend.
    std::vector<Expr> steering;
    /// The part of `steering` that sets and offsets depend on, and the resized fields that the
    /// statement names. It is prepared again when one of these changes.
    std::vector<Expr> watched;
    std::vector<FieldId> resized;
    /// Their values and their counts of resizes, when the statement was last prepared.
    std::vector<int64_t> seen;
    /// The fields that `steering` and the bounds of `resized` depend on.
    std::vector<FieldId> controls;
    bool prepared = false;
    /// Whether no scalar goes into the sets.
    bool has_fixed_sets = false;
    /// Whether nothing that may run earlier writes any of the controls.
    bool foreseeable = true;
    bool reads_elements = false;
    /// For a Swap, the steps that use either field.
    std::vector<Step*> affected;
    /// For a Swap, the assignment that it completes, or null.
    const Statement* cause = nullptr;
    /// For a loop, the result of round_of().
    std::vector<RoundStatement> round;
    std::vector<Entry> then_body;
    std::vector<Entry> else_body;
  };

  /// What the statements before the one that is being built have done.
  struct Earlier {
    std::set<FieldId> written;
    /// For each resized field, the controls of its bounds, and whether they are foreseeable.
    std::map<FieldId, std::pair<std::vector<FieldId>, bool>> resizes;
  };

  std::vector<Entry> build(const std::vector<Statement>& body, Earlier& earlier);
  void find_controls(Entry& entry, const Earlier& earlier);
  static void for_each(std::vector<Entry>& entries, const std::function<void(Entry&)>& visit);
  void find_affected_steps(Entry& swap);
  /// The statements of a block. The result is empty if no engine can put off their work.
  static std::vector<RoundStatement> round_of(const std::vector<Entry>& block);

  void prepare(Entry& entry);
  /// `steered` has the axes along which offsets have changed since the statement was last prepared.
  /// Without it, nothing of an earlier preparation is used.
  void prepare_sets(Entry& entry, std::optional<AxisSet> steered);
  void resize(const Statement& statement);
  Run rounds_of(const Statement& loop);
  /// The block that runs next within a prepared statement, or null.
  std::vector<Entry>* next_block(Entry& entry);
  void foresee(std::vector<Entry>& entries, const std::set<FieldId>* known = nullptr);
  void add_batches(std::vector<Entry>& entries,
                   std::vector<std::vector<const Statement*>>& batches);

  void run(std::vector<Entry>& entries);
  void run_other(Entry& entry);
  void keep(const Statement& statement);
  /// How the rounds of one loop run.
  struct Pace {
    Backlog* backlog = nullptr;
    int64_t at_a_time = 1;
  };
  bool may_put_off(std::span<const RoundStatement> round, int64_t rounds) const;
  /// `rounds` is the number of rounds, if that is known.
  Pace pace_of(const Statement* loop, std::span<const RoundStatement> round,
               std::optional<int64_t> rounds);
  /// A loop that is running. `rounds` is 0 if it is unknown.
  struct OpenLoop {
    int64_t rounds = 0;
    const OpenLoop* outer = nullptr;
    int64_t done = 0;
  };
  /// Runs `body` for as long as `goes_on` says so, which is for `rounds` rounds unless that is 0.
  template <typename GoesOn>
  void repeat(std::vector<Entry>& body, Pace pace, int64_t rounds, const GoesOn& goes_on);

  Environment& environment_;
  Executor& engine_;
  SwappedFields swapped_;
  /// The current batch. It is a member so that a run allocates nothing.
  std::vector<Step*> pending_;
  /// The scalar parameters that steer any statement.
  std::vector<Expr> scalars_;
  std::vector<Entry> entries_;
  std::vector<RoundStatement> step_round_;
  /// Null except within a loop whose rounds run several at a time.
  Backlog* backlog_ = nullptr;
  int64_t steps_at_a_time_ = 1;
  int64_t steps_done_ = 0;
  const OpenLoop* innermost_ = nullptr;
  /// When Environment::between_rounds was last called, in ticks().
  int64_t last_pause_ = 0;
};

}  // namespace fencil
