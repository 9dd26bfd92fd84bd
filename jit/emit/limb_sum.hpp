// Adds up a kernel's terms in registers, without rounding.
//
// Adding a term to a large constant, a *rounder*, leaves the term's leading bits in the low bits of
// the sum. These are a *limb*, and limbs are added as integers. A second rounder takes the bits
// that follow. scheduler/sets/exact_sum.hpp chooses the rounders and takes the result.
#pragma once

#include "jit/emit/loops.hpp"
#include "jit/emit/target.hpp"

namespace fencil {

class LimbSum {
 public:
  /// `first_word` is Nest::sum_word.
  LimbSum(llvm::IRBuilder<>& builder, Loops& loops, const TargetTraits& traits, int first_word);

  /// Adds the active lanes of a vector of floats, in the innermost loop.
  void add(llvm::Value* terms);
  /// Writes the results before `end`, which returns from the kernel after its loops. All blocks of
  /// the function must be complete.
  void finish(llvm::Instruction* end);

 private:
  void add_register(llvm::Value* terms);
  void accumulate(llvm::AllocaInst* variable, llvm::Instruction::BinaryOps op, llvm::Value* value);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  /// The doubles in one register.
  unsigned lanes_;
  int first_word_;
  /// The upper limb comes first in both.
  std::array<llvm::Value*, 2> rounders_{};
  std::array<llvm::AllocaInst*, 2> limbs_{};
  /// The rounders are zero while the terms lie too far apart for two limbs.
  llvm::Value* has_rounders_ = nullptr;
  /// A lane has a bit set above the fraction if two limbs did not hold one of its terms whole.
  llvm::AllocaInst* faults_ = nullptr;
  /// The number of vectors that have been added.
  llvm::AllocaInst* vectors_ = nullptr;
};

}  // namespace fencil
