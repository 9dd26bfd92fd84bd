// Runs the statements of a fencil in order, whichever engine computes them.
#pragma once

#include <set>

#include "runtime/run/executor.hpp"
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
  /// number of rounds that are done.
  void run(int64_t steps, const AfterStep& after_step);
  /// Runs nothing, and checks the statements whose `controls` are all among the `known` scalars.
  void check(const std::set<FieldId>& known) { foresee(entries_, &known); }
  /// Prepares each statement that depends on no earlier result, and runs nothing. Returns the
  /// assignments and folds among them, grouped into the batches that run() gives to the executor.
  std::vector<std::vector<const Statement*>> foreseen_batches();
  void rebind();

 private:
  struct Entry {
    const Statement* statement = nullptr;
    std::unique_ptr<Step> step;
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
    /// Whether nothing that may run earlier writes any of the controls.
    bool foreseeable = true;
    bool reads_elements = false;
    /// For a Swap, the steps that use either field.
    std::vector<Step*> affected;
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

  void prepare(Entry& entry);
  void resize(const Statement& statement);
  Run rounds_of(const Statement& loop);
  /// The block that runs next within a prepared statement, or null.
  std::vector<Entry>* next_block(Entry& entry);
  void foresee(std::vector<Entry>& entries, const std::set<FieldId>* known = nullptr);
  void add_batches(std::vector<Entry>& entries,
                   std::vector<std::vector<const Statement*>>& batches);

  void run(std::vector<Entry>& entries);
  void run_other(Entry& entry);
  /// Runs `body` for as long as `goes_on` says so.
  template <typename GoesOn>
  void repeat(std::vector<Entry>& body, const GoesOn& goes_on);

  Environment& environment_;
  Executor& engine_;
  SwappedFields swapped_;
  /// The current batch. It is a member so that a run allocates nothing.
  std::vector<Step*> pending_;
  /// The scalar parameters that steer any statement.
  std::vector<Expr> scalars_;
  std::vector<Entry> entries_;
  /// When Environment::between_rounds was last called, in ticks().
  int64_t last_pause_ = 0;
};

}  // namespace fencil
