// Runs the statements of a fencil in order, whichever backend computes them.
#pragma once

#include "runtime/exec/pieces.hpp"

namespace fencil {

/// A backend's way to run one assignment or fold.
class Step {
 public:
  virtual ~Step() = default;
  /// Called before the first run, and again when a scalar has changed a set or an offset. The
  /// pieces have passed the bounds check.
  virtual void prepare(const std::vector<Piece>& pieces) = 0;
  virtual void run() = 0;
};

class Executor {
 public:
  virtual ~Executor() = default;
  virtual std::unique_ptr<Step> make_step(const Statement& statement) = 0;
  /// Runs consecutive steps of its own, all prepared, as if one after the other.
  virtual void run(std::span<Step* const> steps) {
    for (Step* step : steps) step->run();
  }
};

class Sequence {
 public:
  /// The statements have no calls, and must outlive this.
  Sequence(Environment& environment, const std::vector<Statement>& body, Executor& backend);

  /// Checks every statement that does not depend on an earlier one's result before it runs the
  /// first.
  void run();

 private:
  struct Entry {
    const Statement* statement = nullptr;
    std::unique_ptr<Step> step;
    /// The fields that its sets, offsets or condition depend on, and their values when it was
    /// prepared.
    std::vector<FieldId> controls;
    std::vector<int64_t> seen;
    bool prepared = false;
    /// No statement before it writes one of the controls.
    bool foreseeable = true;
    std::vector<Entry> then_body;
    std::vector<Entry> else_body;
  };

  std::vector<Entry> build(const std::vector<Statement>& body, std::vector<FieldId>& written);
  void prepare(Entry& entry);
  std::vector<Entry>& branch(Entry& entry);
  void foresee(std::vector<Entry>& entries);
  void run(std::vector<Entry>& entries);

  Environment& environment_;
  Executor& backend_;
  /// Reused from run to run.
  std::vector<Step*> pending_;
  std::vector<Entry> entries_;
};

}  // namespace fencil
