// Emits the stores of a kernel, after all of its loads, since an output may be an input too.
#pragma once

#include "jit/emit/loops.hpp"
#include "jit/emit/target.hpp"

namespace fencil {

struct Write {
  llvm::Value* data = nullptr;
  /// One address, or one per lane.
  llvm::Value* address = nullptr;
  /// The store bypasses the caches whenever its vector is whole and aligned.
  bool streams = false;
  /// The argument word that the runtime sets if the values should stay in the cache after all.
  int mask_word = 0;
  /// If the store streams and its lanes are consecutive: the address for the index 0 of the vector
  /// loop, and the loop level that computes it.
  llvm::Value* row = nullptr;
  int row_level = 0;
  /// See Layout::padded_end.
  std::optional<int64_t> padded_end;
  /// If not empty, a full vector is stored as scalars, at these addresses.
  std::vector<llvm::Value*> lanes;
};

/// Appends to the innermost loop, and leaves the builder where the body ends.
void emit_stores(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
                 const TargetTraits& traits, std::vector<Write> writes);

}  // namespace fencil
