// Emits exp, log and power of float64, as calls of the functions in jit/math/functions.hpp.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "frontend/ir/node.hpp"
#include "jit/emit/target.hpp"

namespace fencil {

/// Whether emit_elementary() computes `e`.
inline bool is_elementary(Expr e, const TargetTraits& traits) {
  return (e->op == Op::Exp || e->op == Op::Log || e->op == Op::Power) &&
         e->dtype == DType::Float64 && traits.has_fma;
}

/// The operands are all scalars, or all vectors of one length.
llvm::Value* emit_elementary(llvm::IRBuilder<>& builder, Expr e,
                             llvm::ArrayRef<llvm::Value*> operands, const Target& target);

}  // namespace fencil
