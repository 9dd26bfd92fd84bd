// The loops of a kernel, which is a function of this type:
//
//   void kernel(int64_t* arguments, const int64_t* start, const int64_t* stop)
//
// The kernel finds the first legal index at or after each start by itself, so it is right for any
// box whose vector loop is shorter than 2^31. The body exists once: the gaps of a strided set are
// masked, and so are the ends of a row unless its vectors overlap. Only a kernel that adds up its
// terms writes to its arguments.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <unordered_map>

#include "jit/plan/plan.hpp"

namespace fencil {

/// Emits a value, and with `in_lanes` copies a scalar to every lane.
using EmitValue = std::function<llvm::Value*(Expr, bool in_lanes)>;

/// Which indices of Kernel::paired a function takes: those that form pairs, or the others.
enum class Rows : uint8_t { Pairs, Single };

class Loops {
 public:
  /// Opens the loops in `function`, which is empty.
  Loops(llvm::IRBuilder<>& builder, llvm::Function& function, const Nest& nest,
        const Kernel& kernel, unsigned lanes, Rows rows);

  /// Level 0 is before all loops, and level n inside the n outermost.
  int innermost() const { return static_cast<int>(loops_.size()); }
  /// The outermost level at which all of `axes` have an index.
  int level_of(AxisSet axes) const;
  /// Also beyond innermost(), since the body of each open Iterate is a level.
  int level_of(Expr e) const;
  bool is_vector(Expr e) const;
  unsigned lanes() const { return lanes_; }
  /// Whether the vector loop's counter is always a multiple of the lanes. close() keeps it so.
  bool is_aligned() {
    must_stay_aligned_ = true;
    return !skips_gaps(vector_loop());
  }
  /// Whether `index` is such a counter, or its first value.
  bool is_multiple_of_lanes(const llvm::Value* index) {
    return is_aligned() && (index == vector_loop().counter || index == entry_counter());
  }
  /// Makes the builder append to a level.
  void enter(int level);
  /// The first block of a level.
  llvm::BasicBlock* block(int level) const { return heads_[level]; }

  /// The index of the loop over `axis`. For the vector loop, that is the index of lane 0.
  llvm::Value* counter(AxisId axis) const {
    return loops_[level_of(AxisSet::of(axis)) - 1].counter;
  }
  llvm::Value* first_lane() const { return vector_loop().first; }
  llvm::Value* first(AxisId axis) const { return loops_[level_of(AxisSet::of(axis)) - 1].first; }
  llvm::Value* stop(AxisId axis) const { return loops_[level_of(AxisSet::of(axis)) - 1].stop; }
  /// Whether the vector loop may have lanes within its range that are no legal indices.
  bool has_gaps() const { return vector_loop().step != nullptr; }
  /// Emits the index of a lane, or the nearest index within the vector loop's range.
  llvm::Value* nearest_index(unsigned lane);
  /// Each result of that, and the lane's own index, which it equals unless the vector is at an end.
  const auto& nearest_indices() const { return nearest_indices_; }
  /// The lanes that are legal indices.
  llvm::Value* active() const { return active_; }
  /// The lanes that lie in no gap of the set. It is null unless the loop goes through gaps.
  llvm::Value* legal() const { return legal_; }
  /// Emits, at the builder's place, the lanes from `counter` on that lie in the vector loop's
  /// range.
  llvm::Value* in_range_at(llvm::Value* counter);
  /// A mask of the lanes that lie in the vector loop's range, widened by `before` indices at its
  /// start. With `on_entry`, the mask is for an imagined iteration before the first. The mask
  /// ignores the gaps of a strided set.
  llvm::Value* reaching(int64_t before, bool on_entry);
  /// Emits whether `first <= index < stop`, as one comparison. The two bounds belong to level 0.
  llvm::Value* lies_between(llvm::Value* index, llvm::Value* first, llvm::Value* stop);
  /// Emits whether all lanes of `mask` are on. For active(), a scalar comparison usually tells.
  llvm::Value* all_of(llvm::Value* mask);
  /// Emits whether all lanes lie within the vector loop's range, in its gaps or not.
  llvm::Value* is_inside();
  /// The masks that reaching() and is_inside() have made for the iterations. All of them are full
  /// in an iteration whose counter lies in full_counters().
  std::vector<llvm::Value*> end_masks() const;
  /// Emits the first and the stop of the counters at which a vector lies within the loop's range.
  std::pair<llvm::Value*, llvm::Value*> full_counters();

  /// A value from the previous iteration of the innermost loop, and `first` in the first one.
  llvm::PHINode* carried(llvm::Value* first) { return carried(first, innermost()); }
  void carry(llvm::PHINode* value, llvm::Value* next) {
    carries_.emplace(innermost(), std::pair(value, next));
  }
  llvm::Value* previous(llvm::Value* first, llvm::Value* now);
  /// 0, 1, 2, ...
  llvm::Constant* lane_numbers() const;
  llvm::Value* argument(int word);

  /// The first value of the vector loop's counter.
  llvm::Value* entry_counter() const { return vector_loop().counter->getIncomingValue(0); }

  /// The state of an Iterate whose body is being emitted.
  struct State {
    /// The level of the body.
    int level = 0;
    /// For each component, whether it may differ from lane to lane.
    std::vector<bool> is_vector;
    std::vector<llvm::PHINode*> values;
    /// The lanes that are making this round.
    llvm::Value* going = nullptr;
  };
  /// By variable. Any other variable is the state of the kernel's scan.
  std::map<int, State> states;

  /// Ends the last block of `level` with no terminator, and leaves the builder there. Returns a new
  /// block with what followed, which the caller must branch to and pass to append_to().
  llvm::BasicBlock* split(int level);
  /// Makes `block` the last block of `level`.
  void append_to(int level, llvm::BasicBlock* block) { blocks_[level] = block; }
  /// Adds a level for the body of an Iterate, and returns it.
  int push_level(llvm::BasicBlock* body);
  void pop_level() { blocks_.pop_back(); }

  /// Closes the loops after the builder's block, which is where the body has ended. With
  /// `may_overlap`, the vectors at the two ends of a row move inwards if the body allows it. They
  /// then compute some positions twice, and only a row that is shorter than a vector is masked.
  void close(bool may_overlap);
  /// The block that follows the innermost loop, once that is closed.
  llvm::BasicBlock* after_innermost() const { return after_innermost_; }

 private:
  struct Loop {
    AxisId axis = kNone;
    llvm::Value* first = nullptr;
    llvm::Value* stop = nullptr;
    llvm::PHINode* counter = nullptr;
    /// The members below are null unless the axis is strided. The phase is (counter - lb) mod step.
    llvm::Value* step = nullptr;
    llvm::Value* width = nullptr;
    llvm::Value* first_phase = nullptr;
    llvm::PHINode* phase = nullptr;
  };

  /// The Var nodes that are free in `e`.
  const std::vector<Expr>& variables_in(Expr e) const;
  const Loop& vector_loop() const { return loops_[level_of(AxisSet::of(kernel_.vector_axis)) - 1]; }
  llvm::PHINode* carried(llvm::Value* first, int level);
  /// Truncates a scalar to 32 bits, and copies it to every lane.
  llvm::Value* narrow(llvm::Value* wide);
  /// Emits a word of the kernel's parameter with that number, at the builder's place.
  llvm::Value* read(int parameter, int word);
  Loop bounds(int n);
  /// Takes the indices of the paired loop that `rows_` names.
  void keep_to_rows(Loop& loop);
  void close_overlapping();
  /// If `index` lies in a gap of the set, moves it and its phase on to the next legal index.
  void skip_gap(const Loop& loop, llvm::Value*& index, llvm::Value*& phase);
  llvm::Value* wrapped(llvm::Value* phase, llvm::Value* step);
  void mask_lanes(int level);
  bool skips_gaps(const Loop& loop) const {
    return loop.step && (loop.axis != kernel_.vector_axis || nest_.far_strided.has(loop.axis));
  }
  bool runs_backward(int n) const { return n + 1 == std::ssize(kernel_.loops) && !kernel_.forward; }

  llvm::IRBuilder<>& b_;
  llvm::Function& function_;
  const Nest& nest_;
  const Kernel& kernel_;
  unsigned lanes_;
  Rows rows_;
  std::vector<Loop> loops_;
  /// The first block of each level, and its last so far. They differ once it contains a branch.
  std::vector<llvm::BasicBlock*> heads_;
  std::vector<llvm::BasicBlock*> blocks_;
  mutable std::unordered_map<Expr, std::vector<Expr>> variables_;
  llvm::Value* active_ = nullptr;
  llvm::Value* legal_ = nullptr;
  llvm::Value* is_full_ = nullptr;
  /// How far each lane is from the start of the vector loop, if that loop carries it.
  llvm::PHINode* lanes_done_ = nullptr;
  bool must_stay_aligned_ = false;
  llvm::BasicBlock* after_innermost_ = nullptr;
  std::map<int, llvm::Value*> arguments_;
  std::vector<std::pair<llvm::Value*, llvm::Value*>> nearest_indices_;
  std::map<std::pair<int64_t, bool>, llvm::Value*> reaching_;
  /// For each level, the values that its loop carries: the phi node and its next value.
  std::multimap<int, std::pair<llvm::PHINode*, llvm::Value*>> carries_;
};

}  // namespace fencil
