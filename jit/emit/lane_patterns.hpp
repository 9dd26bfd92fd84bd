// Indices such as 2 * k + 1, k / 2 or n - k are the same distances apart in every vector. What they
// read is a few whole vectors and a shuffle, which is much quicker than a gather.
#pragma once

#include <optional>

#include "jit/emit/loops.hpp"

namespace fencil {

/// The index in lane n is `base + least + distances[n]`.
struct LanePattern {
  llvm::Value* base = nullptr;
  int64_t least = 0;
  llvm::SmallVector<int> distances;

  /// How many consecutive vectors, from the least index on, hold the elements of all lanes.
  int vectors() const;
};

/// `value` emits the terms that are the same in all lanes. Returns nothing if `index` has no
/// pattern, or if its lanes lie too far apart.
std::optional<LanePattern> find_lane_pattern(llvm::IRBuilder<>& builder, Loops& loops, Expr index,
                                             const std::function<llvm::Value*(Expr)>& value);

/// `mask` may be null. Lanes outside it are zero.
llvm::Value* load_vector(llvm::IRBuilder<>& builder, llvm::Type* element, unsigned lanes,
                         llvm::Value* from, llvm::Value* mask);

/// Loads the vector that starts at an offset from a pattern's base, under a mask that may be null.
using LoadVector = std::function<llvm::Value*(int64_t offset, llvm::Value* mask)>;

/// With a `mask`, `load` is asked only for what the lanes of the mask need.
llvm::Value* load_lane_pattern(llvm::IRBuilder<>& builder, const LanePattern& pattern,
                               llvm::Value* mask, const LoadVector& load);

}  // namespace fencil
