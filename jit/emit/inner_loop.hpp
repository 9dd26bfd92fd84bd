// Emits an Iterate as a loop that is left as soon as all lanes are done:
//
//   going = active and most > 0
//   if any(going):
//     the values that only the rounds need, and that do not depend on the state
//     loop:
//       going = going and round < most and not done(state)
//       if not any(going): leave
//       state = select(going, next(state), state)
//
// A lane that is done keeps its state, so no result depends on the other lanes. A component that is
// the same in all lanes, such as a counter, stays a scalar. A read at such an index is then a row
// and not a gather.
#pragma once

#include "jit/emit/loops.hpp"

namespace fencil {

class InnerLoop {
 public:
  /// Emits the values that `lanes` need at one point of a round.
  using EmitAll = std::function<void(std::span<const Expr>, llvm::Value* lanes)>;

  /// Emits the start values and the number of rounds.
  InnerLoop(llvm::IRBuilder<>& builder, Loops& loops, Expr iterate, EmitValue emit);

  /// The level that the loop stands in.
  int level() const { return level_; }
  /// Emits the rounds, and returns the last state. A value that this emits at level() or
  /// further in does not exist after the loop.
  std::vector<llvm::Value*> finish(const EmitAll& emit_all);

 private:
  llvm::BasicBlock* block(const char* name) const;
  llvm::Value* any(llvm::Value* lanes) const;
  llvm::Value* spread(llvm::Value* scalar) const;
  llvm::PHINode* phi(llvm::Value* first, llvm::BasicBlock* from) const;
  llvm::Value* lanes_around() const;
  void find_vectors(Loops::State& state) const;
  void emit_checkpoint(llvm::Value* round) const;

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  Expr e_;
  EmitValue emit_;
  int level_;
  bool is_vector_;
  llvm::Value* most_ = nullptr;
  llvm::Value* entering_ = nullptr;
  /// The start values, in lanes if the loop has any.
  std::vector<llvm::Value*> starts_;
  llvm::BasicBlock* after_ = nullptr;
};

}  // namespace fencil
