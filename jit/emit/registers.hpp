// Fits values of any number of lanes to functions that take vectors of one length.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace fencil {

/// Cuts a scalar or a vector into vectors of `native` lanes. A short one is repeated to fill them.
llvm::SmallVector<llvm::Value*> in_registers(llvm::IRBuilder<>& builder, llvm::Value* value,
                                             unsigned native);

/// Makes a value of `type` of such pieces again.
llvm::Value* from_registers(llvm::IRBuilder<>& builder, llvm::ArrayRef<llvm::Value*> pieces,
                            llvm::Type* type);

}  // namespace fencil
