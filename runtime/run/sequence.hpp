// Runs the statements of a fencil in order, whichever engine computes them.
#pragma once

#include <set>

#include "runtime/run/accumulator.hpp"
#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// What a step asks of the other ranks while it runs.
class Peers {
 public:
  virtual ~Peers() = default;
  virtual bool has_messages() const = 0;
  /// Lets the messages make progress. Only the thread that runs the step may call this.
  virtual void poll() = 0;
  virtual void await_ghosts() = 0;
  /// Writes the ghosts that the step reads of a field into a copy. It must follow await_ghosts().
  virtual void copy_ghosts(FieldId id, const Field& to) const = 0;
  /// Replaces this rank's total of a fold with the total of all ranks.
  virtual void combine(Accumulator& total) = 0;
};

/// An engine's way to run one assignment or fold.
class Step {
 public:
  virtual ~Step() = default;
  /// Called before the first run, and again when a scalar has changed a set or an offset. The
  /// resolved sets have passed the bounds check.
  virtual void prepare(const std::vector<ResolvedSet>& resolved_sets) = 0;
  virtual void run() = 0;
  /// Called when the arguments have moved in memory.
  virtual void rebind() {}

  /// Null in one process.
  Peers* peers = nullptr;
};

class Executor {
 public:
  virtual ~Executor() = default;
  virtual std::unique_ptr<Step> make_step(const Statement& statement) = 0;
  /// Runs a batch of consecutive, prepared steps of this executor, as if one after the other.
  virtual void run(std::span<Step* const> steps) {
    for (Step* step : steps) step->run();
  }
  /// Called before a set, an offset or a condition is computed from these uniform values. Ranks use
  /// it to fetch the values and to check that all have the same.
  virtual void settle(std::span<const Expr> /*controls*/) {}
};

class Sequence {
 public:
  /// The statements have no calls, and must outlive the sequence.
  Sequence(Environment& environment, const std::vector<Statement>& body, Executor& engine);

  /// Checks every statement that does not depend on an earlier one's result before it runs the
  /// first.
  void run();
  /// Runs nothing, and checks the statements whose `controls` are all among the `known` scalars.
  void check(const std::set<FieldId>& known) { foresee(entries_, &known); }
  /// Prepares each statement that depends on no earlier result, and runs nothing. Returns the
  /// assignments and folds among them, grouped into the batches that run() gives to the executor.
  std::vector<std::vector<const Statement*>> foreseen_batches();
  void rebind() { rebind(entries_); }

 private:
  struct Entry {
    const Statement* statement = nullptr;
    std::unique_ptr<Step> step;
    /// The scalars and the single elements on which the statement's sets, offsets or condition
    /// depend.
    std::vector<Expr> steering;
    /// The fields that `steering` reads.
    std::vector<FieldId> controls;
    /// The values of the controls when the statement was last prepared.
    std::vector<int64_t> seen;
    bool prepared = false;
    /// Whether no earlier statement writes any of the controls.
    bool foreseeable = true;
    bool reads_elements = false;
    std::vector<Entry> then_body;
    std::vector<Entry> else_body;
  };

  std::vector<Entry> build(const std::vector<Statement>& body, std::vector<FieldId>& written);
  void prepare(Entry& entry);
  std::vector<Entry>& branch(Entry& entry);
  void foresee(std::vector<Entry>& entries, const std::set<FieldId>* known = nullptr);
  void add_batches(std::vector<Entry>& entries,
                   std::vector<std::vector<const Statement*>>& batches);
  static void rebind(std::vector<Entry>& entries);
  void run(std::vector<Entry>& entries);

  Environment& environment_;
  Executor& engine_;
  /// The current batch. It is a member so that a run allocates nothing.
  std::vector<Step*> pending_;
  /// The scalars that steer any statement.
  std::vector<Expr> scalars_;
  std::vector<Entry> entries_;
};

}  // namespace fencil
