// One assignment or fold, run with compiled kernels.
#pragma once

#include "runtime/exec/execution.hpp"

namespace fencil {

class CompiledStep final : public Step {
 public:
  CompiledStep(Execution& execution, const Statement& statement);

  void prepare(const std::vector<Piece>& pieces) override;
  void run() override;
  void rebind() override;

  const Statement& statement() const { return statement_; }
  /// The outermost axis of all its loops, if it can be run a few rows of that at a time.
  std::optional<AxisId> row_axis() const;
  /// Along that axis.
  Range rows() const;

  /// What run() does, in parts: begin, then all rows in any order, then finish.
  void begin();
  void run_rows(int64_t start, int64_t stop, int worker);
  void finish();

 private:
  void copy(FieldId field, const Box& box);
  int64_t origin_of(const Buffer& buffer) const;
  void add_loops(const Piece& piece, std::vector<WithLoop>& loops, std::vector<WithLoop>& late);

  Execution& execution_;
  Environment& environment_;
  const Module& m_;
  const Statement& statement_;
  std::map<FieldId, Box> hazards_;
  std::map<FieldId, Field> copies_;
  std::vector<WithLoop> loops_;
  /// Those that have to wait for ghosts.
  std::vector<WithLoop> late_loops_;
  std::vector<Accumulator> totals_;
  Counters per_run_;
};

}  // namespace fencil
