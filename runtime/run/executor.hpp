// What an engine implements: a Step for each statement that computes, and an Executor that runs
// batches of steps.
#pragma once

#include "runtime/run/accumulator.hpp"
#include "runtime/run/backlog.hpp"
#include "runtime/run/resolved_sets.hpp"

namespace fencil {

class FieldTotals;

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
  /// Has the totals of all ranks combined and stored, at the latest when the step has ended.
  virtual void conclude(FieldTotals& totals) = 0;
};

/// An engine's way to run one assignment or fold.
class Step {
 public:
  virtual ~Step() = default;
  /// Called before the first run. The resolved sets have passed the bounds check.
  virtual void prepare(const std::vector<ResolvedSet>& resolved_sets) = 0;
  /// Called when a scalar has changed a set or an offset. Returns whether the step could follow
  /// with what it has prepared. If not, prepare() is called next.
  virtual bool follow(const std::vector<ResolvedSet>& /*resolved_sets*/) { return false; }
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
  /// Called before a loop that has no loop in its block. `loop` is null for the steps of a run.
  /// Returns null unless the engine wants to run several rounds at a time. The backlog lasts until
  /// the next call.
  virtual Backlog* backlog_for(const Statement* /*loop*/, std::span<const RoundStatement> /*round*/,
                               const Window& /*window*/) {
    return nullptr;
  }
  /// Called before a set, an offset or a condition is computed from these uniform values. Ranks use
  /// it to fetch the values and to check that all have the same.
  virtual void settle(std::span<const Expr> /*controls*/) {}
  /// Whether `flag` is set on any rank. Ranks that have failed are noticed here.
  virtual bool any(bool flag) { return flag; }
};

}  // namespace fencil
