// The loops of a kernel: void kernel(const int64_t* arguments, const int64_t* start, const int64_t*
// stop).
//
// The kernel finds the first legal index at or after each start by itself, so it is right for any
// box whose vector loop is shorter than 2^31. The body exists once: the ends of a row, and the gaps
// of a strided set, are masked.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "jit/plan.hpp"

namespace fencil {

class Loops {
 public:
  /// Opens the loops in `function`, which is empty.
  Loops(llvm::IRBuilder<>& builder, llvm::Function& function, const Nest& nest,
        const Kernel& kernel, unsigned lanes);

  /// Level 0 is before all loops, and level n inside the n outermost.
  int innermost() const { return static_cast<int>(loops_.size()); }
  /// The outermost level at which all of `axes` have an index.
  int level_of(AxisSet axes) const;
  /// Makes the builder append to a level.
  void enter(int level);
  llvm::BasicBlock* block(int level) const { return blocks_[level]; }

  /// Along the vector axis, the index of lane 0.
  llvm::Value* counter(AxisId axis) const {
    return loops_[level_of(AxisSet::of(axis)) - 1].counter;
  }
  /// The lanes that are legal indices.
  llvm::Value* active() const { return active_; }
  /// 0, 1, 2, ...
  llvm::Constant* lane_numbers() const;
  llvm::Value* argument(int word);

  /// Closes the loops after the builder's block, which is where the body has ended.
  void close();

 private:
  struct Loop {
    AxisId axis = kNone;
    llvm::Value* first = nullptr;
    llvm::Value* stop = nullptr;
    llvm::PHINode* counter = nullptr;
    /// The rest is null unless the axis is strided. The phase is (counter - lb) mod step.
    llvm::Value* step = nullptr;
    llvm::Value* width = nullptr;
    llvm::Value* first_phase = nullptr;
    llvm::PHINode* phase = nullptr;
  };

  Loop bounds(int n);
  /// Moves an index and its phase on to the next legal index, unless it is one.
  void skip_gap(const Loop& loop, llvm::Value*& index, llvm::Value*& phase);
  llvm::Value* wrapped(llvm::Value* phase, llvm::Value* step);
  void mask_lanes(int level);
  bool runs_backward(int n) const { return n + 1 == std::ssize(kernel_.loops) && !kernel_.forward; }

  llvm::IRBuilder<>& b_;
  llvm::Function& function_;
  const Nest& nest_;
  const Kernel& kernel_;
  unsigned lanes_;
  std::vector<Loop> loops_;
  std::vector<llvm::BasicBlock*> blocks_;
  llvm::Value* active_ = nullptr;
  std::map<int, llvm::Value*> arguments_;
};

}  // namespace fencil
