#include "jit/emit/elementary.hpp"

#include <llvm/IR/Module.h>

#include <cmath>
#include <optional>

#include "jit/emit/math_library.hpp"
#include "jit/emit/registers.hpp"

namespace fencil {
namespace {

using llvm::Value;

/// The memory in which all calls of a kernel get their second result.
Value* result_memory(llvm::IRBuilder<>& b, llvm::Type* vector) {
  llvm::BasicBlock& entry = b.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::Type* type = llvm::StructType::get(vector);
  for (llvm::Instruction& each : entry) {
    auto* memory = llvm::dyn_cast<llvm::AllocaInst>(&each);
    if (memory && memory->getAllocatedType() == type) return memory;
  }
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

Value* call_elementary(llvm::IRBuilder<>& b, Elementary function, llvm::ArrayRef<Value*> operands,
                       const Target& target) {
  const unsigned native = target.traits.math_lanes(sizeof(double));
  llvm::Type* vector = llvm::FixedVectorType::get(b.getDoubleTy(), native);
  const llvm::SmallVector<Value*> xs = in_registers(b, operands[0], native);
  llvm::SmallVector<Value*> ys(xs.size(), llvm::UndefValue::get(vector));
  if (operands.size() > 1) ys = in_registers(b, operands[1], native);
  const auto call = [&](llvm::ArrayRef<Value*> arguments) {
    llvm::SmallVector<llvm::Type*> types;
    for (Value* argument : arguments) types.push_back(argument->getType());
    llvm::CallInst* made =
        b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                         elementary_symbol(function, xs.size() > 1, target.traits.math_bytes),
                         llvm::FunctionType::get(vector, types, false)),
                     arguments);
    made->setOnlyAccessesArgMemory();
    made->setDoesNotThrow();
    return made;
  };
  llvm::SmallVector<Value*> results;
  if (xs.size() == 1) results.push_back(call({xs[0], ys[0]}));
  for (size_t n = 0; n + 1 < xs.size(); n += 2) {
    Value* second = result_memory(b, vector);
    results.push_back(call({xs[n], xs[n + 1], ys[n], ys[n + 1], second}));
    results.push_back(b.CreateLoad(vector, second));
  }
  return from_registers(b, results, operands[0]->getType());
}

/// Makes x^y of |x|^y. `known` is the value of `y` if that is a constant.
Value* with_sign(llvm::IRBuilder<>& b, Value* result, Value* x, Value* y,
                 std::optional<double> known) {
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  if (!known || *known == 0 || !std::isfinite(*known)) {
    Value* size = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    Value* is_one = b.CreateOr(b.CreateFCmpOEQ(y, number(0)), b.CreateFCmpOEQ(size, number(1)));
    result = b.CreateSelect(is_one, number(1), result);
  }
  // Chooses by whether `factor` times y is a whole number.
  const auto if_whole = [&](double factor, Value* whole, Value* otherwise) {
    if (known) return std::trunc(*known * factor) == *known * factor ? whole : otherwise;
    Value* scaled = b.CreateFMul(y, number(factor));
    return b.CreateSelect(
        b.CreateFCmpOEQ(b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, scaled), scaled), whole,
        otherwise);
  };
  Value* is_negative =
      b.CreateAnd(b.CreateFCmpOLT(x, number(0)), b.CreateFCmpOGT(x, number(-INFINITY)));
  return if_whole(1, if_whole(0.5, result, b.CreateCopySign(result, x)),
                  b.CreateSelect(is_negative, llvm::ConstantFP::getNaN(x->getType()), result));
}

}  // namespace

Value* emit_elementary(llvm::IRBuilder<>& builder, Expr e, llvm::ArrayRef<Value*> operands,
                       const Target& target) {
  if (e->op != Op::Power) {
    return call_elementary(builder, e->op == Op::Exp ? Elementary::Exp : Elementary::Log, operands,
                           target);
  }
  std::optional<double> known;
  if ((*e)[1]->is_literal()) known = (*e)[1]->literal().as<double>();
  const bool is_small = known && std::abs(*known) <= kSmallExponent;
  Value* size = call_elementary(builder, is_small ? Elementary::SmallPower : Elementary::Power,
                                operands, target);
  return with_sign(builder, size, operands[0], operands[1], known);
}

}  // namespace fencil
