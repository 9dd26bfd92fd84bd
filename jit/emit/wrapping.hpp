// Reads of a field that wrap around a periodic axis.
//
// Along an outer loop, wrapping is a choice of address. Along the lanes, a vector that crosses the
// end of the axis is put together from two loads. Only the *rim* of a row has such vectors, so the
// body of the vector loop exists twice: with plain loads, and with wrapping ones for the rim.
#pragma once

#include "jit/emit/loops.hpp"

namespace fencil {

/// Emits `period.wrap(index)`, for a scalar or in each lane.
llvm::Value* wrap_index(llvm::IRBuilder<>& builder, llvm::Value* index, Period period);
/// Emits `period.wrap(index + distance)` without a division, for an `index` that lies in the
/// period.
llvm::Value* step_around(llvm::IRBuilder<>& builder, llvm::Value* index, int64_t distance,
                         Period period);
/// The same for each lane, with the lane's number as the distance from a scalar `index`.
llvm::Value* lanes_around(llvm::IRBuilder<>& builder, llvm::Value* index, unsigned lanes,
                          Period period);

/// Consecutive elements of a row, from the index `base + offset` on.
struct Stretch {
  llvm::Type* element = nullptr;
  /// The row's index 0 lies `displacement` bytes from `row`.
  llvm::Value* row = nullptr;
  int64_t displacement = 0;
  /// False if the row does not wrap.
  Period period;
  llvm::Value* base = nullptr;
  int64_t offset = 0;
  /// The loop level of `base`.
  int level = 0;
};

class Rim {
 public:
  Rim(llvm::IRBuilder<>& builder, Loops& loops) : b_(builder), loops_(loops) {}

  /// Loads a vector at the builder's place. Lanes outside `mask` are zero or hold any value, and a
  /// null `mask` takes all lanes. With `has_slack`, a wrapping row needs the mask only on its rim.
  llvm::Value* load(const Stretch& stretch, llvm::Value* mask, bool has_slack);

  /// Keeps later loads from sharing what has been emitted, which may lie in a block that is
  /// skipped.
  void forget_starts() { starts_.clear(); }

  /// Makes the two versions of the innermost loop's body. The loops must have been closed.
  void split();

 private:
  /// Where a stretch starts within the period, and which of its lanes come before the end.
  struct Start {
    llvm::Value* index = nullptr;
    llvm::Value* before_end = nullptr;
  };

  /// The address of the row's element at `index + offset`.
  llvm::Value* address(const Stretch& stretch, llvm::Value* index, int64_t offset);
  Start start_of(const Stretch& stretch);
  llvm::Value* load_around(const Stretch& stretch, llvm::Value* mask);
  /// Emits the test that no stretch of this iteration wraps, at the end of `head`.
  llvm::Value* stays_inside(llvm::BasicBlock* head, const llvm::BasicBlock* body);

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  std::map<std::tuple<llvm::Value*, int64_t, Period>, Start> starts_;
  /// The stretches of the innermost loop, as the offsets from each base in each period.
  std::vector<std::tuple<llvm::Value*, Period, Halo>> reaches_;
  /// Each wrapping load of the innermost loop, with the plain load that may stand in for it.
  std::vector<std::pair<llvm::Value*, llvm::Value*>> choices_;
};

}  // namespace fencil
