// Memory for an access to aim at when it has nothing to read or write.
//
// A masked load or store touches no memory in the lanes that are off. But if its address lies on an
// absent page, the CPU takes some hundred cycles to find that out. A prefetch there is slow too.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace fencil {

/// The address of `count` constant copies of `element`.
llvm::Value* constant_row(llvm::IRBuilder<>& builder, llvm::Constant* element, size_t count);

/// Emits `address` if any lane of `mask` is on, and else the address of a vector that can be read.
/// The mask may be a scalar.
llvm::Value* aim_load(llvm::IRBuilder<>& builder, llvm::Value* address, llvm::Value* mask);

/// The address of memory on the kernel's stack that a value of `type` can be written to.
llvm::Value* spare_memory(llvm::IRBuilder<>& builder, llvm::Type* type);

}  // namespace fencil
