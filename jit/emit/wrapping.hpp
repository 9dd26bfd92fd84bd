// Reads of a field that wrap around a periodic axis, or whose index is a remainder.
//
// Along an outer loop, wrapping is a choice of address. Along the lanes, a vector that crosses the
// end of the axis is put together from two loads. Only the *rim* of a row has such vectors, so the
// body of the vector loop exists twice: with plain loads and no masks for the ends of the row, and
// with wrapping loads for the rim. The same two bodies serve a row that does not wrap, if the masks
// and the conditions for its ends are costly.
#pragma once

#include "jit/emit/loops.hpp"

namespace fencil {

/// The indices that an index wraps into. Their number may be known only at run time.
struct Cycle {
  Cycle() = default;
  Cycle(llvm::IRBuilder<>& builder, Period period)
      : shortest(period), count(builder.getInt64(period.count)) {}
  /// From 0 on. Unless `number` is a constant, `least` is no less than the kernel's lanes.
  Cycle(llvm::Value* number, int64_t least) : shortest{0, least}, count(number) {}

  /// The indices for the least count.
  Period shortest;
  llvm::Value* count = nullptr;

  explicit operator bool() const { return shortest.count > 0; }
  bool is_constant() const { return llvm::isa<llvm::Constant>(count); }
  auto operator<=>(const Cycle&) const = default;
};

/// Emits `index` wrapped into the cycle, for a scalar or in each lane.
llvm::Value* wrap_index(llvm::IRBuilder<>& builder, llvm::Value* index, Cycle cycle);
/// Emits `index + distance` wrapped into the cycle, for an `index` that lies in the cycle. This
/// needs no division if the count is constant or the distance is short.
llvm::Value* step_around(llvm::IRBuilder<>& builder, llvm::Value* index, int64_t distance,
                         Cycle cycle);
/// The same for each lane, with the lane's number as the distance from a scalar `index`.
llvm::Value* lanes_around(llvm::IRBuilder<>& builder, llvm::Value* index, unsigned lanes,
                          Cycle cycle);

/// Consecutive elements of a row, from the index `base + offset` on.
struct Stretch {
  llvm::Type* element = nullptr;
  /// The row's index 0 lies `displacement` bytes from `row`.
  llvm::Value* row = nullptr;
  int64_t displacement = 0;
  /// False if the row does not wrap.
  Cycle cycle;
  /// Whether the elements may lie outside their field, in the lanes that a mask turns off.
  bool is_guarded = false;
  /// As in the field's Layout.
  bool is_whole = false;
  bool has_slack = false;
  llvm::Value* base = nullptr;
  int64_t offset = 0;
  /// The loop level of `base`.
  int level = 0;
};

class Rim {
 public:
  Rim(llvm::IRBuilder<>& builder, Loops& loops) : b_(builder), loops_(loops) {}

  /// Loads a vector at the builder's place. Lanes outside `mask` are zero or hold any value, and a
  /// null `mask` takes all lanes.
  llvm::Value* load(const Stretch& stretch, llvm::Value* mask);

  /// Keeps later loads from sharing what has been emitted, which may lie in a block that is
  /// skipped.
  void forget() {
    bases_.clear();
    starts_.clear();
    shared_.clear();
  }

  /// Notes that `condition` equals `holds` in all lanes on the kernel's inner levels.
  void settle(llvm::Value* condition, bool holds) { settled_.emplace_back(condition, holds); }

  /// Notes that the rim's body should use `on_rim` in place of `value`. It comes before `value`.
  void replace(llvm::Value* value, llvm::Value* on_rim) { replaced_.emplace_back(value, on_rim); }

  /// Makes the two versions of the innermost loop's body, if a load wraps or `for_ends` is set.
  /// The loops must have been closed.
  void split(const Kernel& kernel, bool for_ends);

 private:
  /// Where a stretch starts within the cycle.
  struct Start {
    llvm::Value* index = nullptr;
    /// The lanes that come before the end of the cycle.
    llvm::Value* before_end = nullptr;
    /// Where a vector starts whose other lanes come from the start of the cycle.
    llvm::Value* index_after_end = nullptr;
  };

  /// A wrapping load of the innermost loop, and the plain load that replaces it inside the rim.
  struct Choice {
    Stretch stretch;
    llvm::Value* around = nullptr;
    llvm::Value* straight = nullptr;
  };

  /// Loads the row's elements from `index + offset` on.
  llvm::Value* load_at(const Stretch& stretch, llvm::Value* index, int64_t offset,
                       llvm::Value* mask);
  llvm::Value* address(const Stretch& stretch, llvm::Value* index, int64_t offset);
  Start start_of(const Stretch& stretch);
  /// Whether the cycle ends between two vectors, if these start at the stretch's base.
  bool keeps_vectors_whole(const Stretch& stretch) const;
  llvm::Value* load_around(const Stretch& stretch, llvm::Value* mask);
  /// Shuffles a stretch out of wrapping loads that it shares with its neighbors.
  llvm::Value* load_shared(Stretch stretch);
  /// Emits the test that no stretch of this iteration wraps, at the end of `head`. In a vector
  /// loop, all lanes must also lie within that loop's range and on the kernel's inner levels.
  llvm::Value* stays_inside(llvm::BasicBlock* head, const Kernel& kernel);

  /// The values of the vector loop's counter at which a load wraps, if a cycle ends inside a vector
  /// and a body for each value pays. Such a body has constant addresses and masks.
  std::vector<int64_t> few_counters_that_wrap(const Kernel& kernel) const;

  llvm::IRBuilder<>& b_;
  Loops& loops_;
  /// The base of each stretch, wrapped.
  std::map<std::pair<llvm::Value*, Cycle>, llvm::Value*> bases_;
  std::map<std::tuple<llvm::Value*, int64_t, Cycle>, Start> starts_;
  /// The loads of load_shared(), by the row's address and element type and by their start.
  std::map<std::tuple<llvm::Value*, int64_t, llvm::Type*, llvm::Value*>, llvm::Value*> shared_;
  std::vector<Choice> choices_;
  std::vector<std::pair<llvm::Value*, bool>> settled_;
  std::vector<std::pair<llvm::Value*, llvm::Value*>> replaced_;
};

}  // namespace fencil
