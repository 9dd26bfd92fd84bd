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
  /// The argument word with further bits that must be 0 in an aligned address. The runtime sets
  /// them all if the values should stay in the cache.
  int mask_word = 0;
};

/// Appends to the innermost loop, and leaves the builder where the body ends.
void emit_stores(llvm::IRBuilder<>& builder, Loops& loops, const Kernel& kernel,
                 const TargetTraits& traits, std::vector<Write> writes);

}  // namespace fencil
