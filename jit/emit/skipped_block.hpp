// Code that runs only if some lane needs it.
#pragma once

#include "jit/emit/loops.hpp"

namespace fencil {

class SkippedBlock {
 public:
  /// Until close(), what is emitted at `level` runs only if `condition` equals `holds` in one of
  /// `lanes`. The condition may be a scalar. If `lingers`, the block also runs a few more times
  /// after each time that it was needed. A condition that changes at random then seldom skips, and
  /// so is seldom mispredicted.
  SkippedBlock(llvm::IRBuilder<>& builder, Loops& loops, int level, llvm::Value* condition,
               bool holds, llvm::Value* lanes, bool lingers = false);

  /// The lanes that need the block.
  llvm::Value* lanes() const { return lanes_; }
  /// Ends the block. Replaces each of `results` by a value that exists after the block, and is zero
  /// if the block was skipped.
  void close(std::span<llvm::Value*> results);
  /// Ends the block with a return from the kernel.
  void close_by_returning();

 private:
  llvm::Value* lingering(llvm::Value* is_needed);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  int level_;
  llvm::Value* lanes_;
  llvm::BasicBlock* before_ = nullptr;
  llvm::BasicBlock* after_ = nullptr;
};

}  // namespace fencil
