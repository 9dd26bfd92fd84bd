// Emits exp, log and power of float64, as functions beside the kernels.
//
// A library takes a slow path for each lane that holds a zero, a NaN or an extreme value. Models
// are full of those, also in the lanes that a branch discards. This code has no branch and no
// table, and takes vectors of any length. Its error is below 2 units in the last place. It needs
// fused multiply-adds.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

#include "frontend/ir/node.hpp"
#include "jit/emit/target.hpp"

namespace fencil {

/// Whether one of the functions below computes `e`.
inline bool is_elementary(Expr e, const TargetTraits& traits) {
  return (e->op == Op::Exp || e->op == Op::Log || e->op == Op::Power) &&
         e->dtype == DType::Float64 && traits.has_fma;
}

/// The operands are all scalars, or all vectors of one length.
llvm::Value* emit_exp(llvm::IRBuilder<>& builder, llvm::Value* x);
llvm::Value* emit_log(llvm::IRBuilder<>& builder, llvm::Value* x);
/// `known` is the value of `y` if that is a constant.
llvm::Value* emit_power(llvm::IRBuilder<>& builder, llvm::Value* x, llvm::Value* y,
                        std::optional<double> known);

}  // namespace fencil
