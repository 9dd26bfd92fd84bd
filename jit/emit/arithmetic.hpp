// Emits the pointwise operations, for scalars and vectors alike, with the meaning that scalar.hpp
// gives them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "frontend/ir/node.hpp"
#include "jit/emit/target.hpp"

namespace fencil {

class Arithmetic {
 public:
  Arithmetic(llvm::IRBuilder<>& builder, const Target& target) : b_(builder), target_(target) {}

  /// In registers a bool is one bit.
  llvm::Type* type(DType dtype) const;
  llvm::Constant* constant(Scalar value) const;

  /// `operands` are all scalars, or all vectors of one length.
  llvm::Value* emit(Expr e, llvm::ArrayRef<llvm::Value*> operands);

 private:
  llvm::Value* cast(llvm::Value* a, DType from, DType to);
  llvm::Value* compare(Op op, DType dtype, llvm::Value* a, llvm::Value* b);
  llvm::Value* on_floats(Expr e, llvm::ArrayRef<llvm::Value*> operands);
  llvm::Value* divide_floats(llvm::Value* a, llvm::Value* b);
  llvm::Value* floor_floats(Op op, llvm::Value* a, llvm::Value* b);
  llvm::Value* sign_of_float(llvm::Value* a);
  llvm::Value* log_of_one_plus(DType dtype, llvm::Value* a);
  llvm::Value* hyperbolic(Op op, DType dtype, llvm::Value* a);
  llvm::Value* area_function(Op op, DType dtype, llvm::Value* a);
  llvm::Value* library_call(Op op, DType dtype, llvm::ArrayRef<llvm::Value*> operands);
  llvm::Value* on_integers(Expr e, llvm::Value* a, llvm::Value* b);
  llvm::Value* divide_integers(Op op, bool has_sign, llvm::Value* a, llvm::Value* b);
  llvm::Value* integer_power(Expr e, llvm::Value* a, llvm::Value* b);

  llvm::IRBuilder<>& b_;
  const Target& target_;
};

}  // namespace fencil
