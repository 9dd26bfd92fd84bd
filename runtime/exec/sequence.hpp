// Runs the statements of a fencil in order, whichever backend computes them.
#pragma once

#include <set>

#include "runtime/exec/accumulator.hpp"
#include "runtime/exec/pieces.hpp"

namespace fencil {

/// What a step asks of the other ranks while it runs.
class Peers {
 public:
  virtual ~Peers() = default;
  virtual bool has_messages() const = 0;
  /// Helps them along. Only for the thread that runs the step.
  virtual void poll() = 0;
  virtual void await_ghosts() = 0;
  /// After that: brings the ghosts that the step reads of a field into a copy of it.
  virtual void copy_ghosts(FieldId id, const Field& to) const = 0;
  /// Turns this rank's terms of a fold into those of all.
  virtual void combine(Accumulator& total) = 0;
};

/// A backend's way to run one assignment or fold.
class Step {
 public:
  virtual ~Step() = default;
  /// Called before the first run, and again when a scalar has changed a set or an offset. The
  /// pieces have passed the bounds check.
  virtual void prepare(const std::vector<Piece>& pieces) = 0;
  virtual void run() = 0;
  /// The arguments have moved in memory.
  virtual void rebind() {}

  /// Null in one process.
  Peers* peers = nullptr;
};

class Executor {
 public:
  virtual ~Executor() = default;
  virtual std::unique_ptr<Step> make_step(const Statement& statement) = 0;
  /// Runs consecutive steps of its own, all prepared, as if one after the other.
  virtual void run(std::span<Step* const> steps) {
    for (Step* step : steps) step->run();
  }
  /// The host is about to steer by these uniform values, so all ranks need them, and the same.
  virtual void settle(std::span<const Expr> /*controls*/) {}
};

class Sequence {
 public:
  /// The statements have no calls, and must outlive this.
  Sequence(Environment& environment, const std::vector<Statement>& body, Executor& backend);

  /// Checks every statement that does not depend on an earlier one's result before it runs the
  /// first.
  void run();
  /// The check alone, for the statements that are steered by none but the `known` scalars.
  void check(const std::set<FieldId>& known) { foresee(entries_, &known); }
  void rebind() { rebind(entries_); }

 private:
  struct Entry {
    const Statement* statement = nullptr;
    std::unique_ptr<Step> step;
    /// The scalars and the single elements that its sets, offsets or condition depend on.
    std::vector<Expr> steering;
    /// The fields behind them, and their values when it was prepared.
    std::vector<FieldId> controls;
    std::vector<int64_t> seen;
    bool prepared = false;
    /// No statement before it writes one of the controls.
    bool foreseeable = true;
    bool reads_elements = false;
    std::vector<Entry> then_body;
    std::vector<Entry> else_body;
  };

  std::vector<Entry> build(const std::vector<Statement>& body, std::vector<FieldId>& written);
  void prepare(Entry& entry);
  std::vector<Entry>& branch(Entry& entry);
  void foresee(std::vector<Entry>& entries, const std::set<FieldId>* known = nullptr);
  static void rebind(std::vector<Entry>& entries);
  void run(std::vector<Entry>& entries);

  Environment& environment_;
  Executor& backend_;
  /// Reused from run to run.
  std::vector<Step*> pending_;
  /// The scalars that steer any statement.
  std::vector<Expr> scalars_;
  std::vector<Entry> entries_;
};

}  // namespace fencil
