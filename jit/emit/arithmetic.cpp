#include "jit/emit/arithmetic.hpp"

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <numbers>

#include "jit/emit/elementary.hpp"
#include "jit/emit/math_library.hpp"
#include "jit/emit/registers.hpp"

namespace fencil {
namespace {

using llvm::ConstantFP;
using llvm::ConstantInt;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// A scalar has 0 lanes.
unsigned lanes_of(const Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector ? vector->getNumElements() : 0;
}

}  // namespace

llvm::Type* Arithmetic::type(DType dtype) const {
  if (is_float(dtype)) return dtype == DType::Float32 ? b_.getFloatTy() : b_.getDoubleTy();
  return b_.getIntNTy(dtype == DType::Bool ? 1 : 8 * size_of(dtype));
}

llvm::Constant* Arithmetic::constant(Scalar value) const {
  if (is_float(value.dtype)) return ConstantFP::get(type(value.dtype), value.as<double>());
  return ConstantInt::get(type(value.dtype), value.bits, is_signed(value.dtype));
}

Value* Arithmetic::emit(Expr e, llvm::ArrayRef<Value*> operands) {
  const DType dtype = (*e)[0]->dtype;
  if (e->op == Op::Cast) return cast(operands[0], dtype, e->dtype);
  if (e->op >= Op::Eq && e->op <= Op::Ge) return compare(e->op, dtype, operands[0], operands[1]);
  return is_float(dtype) ? on_floats(e, operands)
                         : on_integers(e, operands.front(), operands.back());
}

Value* Arithmetic::cast(Value* a, DType from, DType to) {
  llvm::Type* result = a->getType()->getWithNewType(type(to));
  if (to == DType::Bool)
    return compare(Op::Ne, from, a, llvm::Constant::getNullValue(a->getType()));
  if (is_float(from) && is_float(to)) return b_.CreateFPCast(a, result);
  if (is_float(to))
    return is_signed(from) ? b_.CreateSIToFP(a, result) : b_.CreateUIToFP(a, result);
  if (is_float(from)) {
    return b_.CreateIntrinsic(is_signed(to) ? intrinsic::fptosi_sat : intrinsic::fptoui_sat,
                              {result, a->getType()}, {a});
  }
  // An integer saturates at each limit of the new type that the old type can exceed.
  for (const Op op : {Op::Min, Op::Max}) {
    const Scalar limit = fencil::cast(Scalar::identity(op, to), from);
    if (from == DType::Bool || limit == Scalar::identity(op, from)) continue;
    Value* bound = ConstantInt::get(a->getType(), limit.bits, is_signed(from));
    a = b_.CreateSelect(compare(op == Op::Min ? Op::Lt : Op::Gt, from, a, bound), a, bound);
  }
  return b_.CreateIntCast(a, result, is_signed(from));
}

Value* Arithmetic::compare(Op op, DType dtype, Value* a, Value* b) {
  using enum llvm::CmpInst::Predicate;
  constexpr std::array on_float = {FCMP_OEQ, FCMP_UNE, FCMP_OLT, FCMP_OLE, FCMP_OGT, FCMP_OGE};
  constexpr std::array on_signed = {ICMP_EQ, ICMP_NE, ICMP_SLT, ICMP_SLE, ICMP_SGT, ICMP_SGE};
  constexpr std::array on_unsigned = {ICMP_EQ, ICMP_NE, ICMP_ULT, ICMP_ULE, ICMP_UGT, ICMP_UGE};
  const size_t n = static_cast<size_t>(op) - static_cast<size_t>(Op::Eq);
  if (is_float(dtype)) return b_.CreateFCmp(on_float[n], a, b);
  return b_.CreateICmp(is_signed(dtype) ? on_signed[n] : on_unsigned[n], a, b);
}

Value* Arithmetic::on_floats(Expr e, llvm::ArrayRef<Value*> operands) {
  Value* a = operands.front();
  Value* b = operands.back();
  const auto builtin = [&](intrinsic::ID id) -> Value* {
    return b_.CreateIntrinsic(id, {a->getType()}, operands);
  };
  switch (e->op) {
    case Op::Fma: return builtin(intrinsic::fma);
    case Op::Add: return b_.CreateFAdd(a, b);
    case Op::Sub: return b_.CreateFSub(a, b);
    case Op::Mul: return b_.CreateFMul(a, b);
    case Op::Div: return divide_floats(a, b);
    case Op::Fmod: return b_.CreateFRem(a, b);
    case Op::FloorDiv:
    case Op::Mod: return floor_floats(e->op, a, b);
    case Op::Min: return builtin(intrinsic::minimum);
    case Op::Max: return builtin(intrinsic::maximum);
    case Op::Neg: return b_.CreateFNeg(a);
    case Op::Abs: return builtin(intrinsic::fabs);
    case Op::Floor: return builtin(intrinsic::floor);
    case Op::Ceil: return builtin(intrinsic::ceil);
    case Op::Trunc: return builtin(intrinsic::trunc);
    case Op::Round: return builtin(intrinsic::roundeven);
    case Op::Sign: return sign_of_float(a);
    case Op::Log1p: return log_of_one_plus(e->dtype, a);
    case Op::Sqrt: return builtin(intrinsic::sqrt);
    case Op::IsNan: return b_.CreateFCmpUNO(a, a);
    case Op::IsInf:
      return b_.CreateFCmpOEQ(builtin(intrinsic::fabs), ConstantFP::getInfinity(a->getType()));
    case Op::IsFinite:
      return b_.CreateFCmpOLT(builtin(intrinsic::fabs), ConstantFP::getInfinity(a->getType()));
    default: break;
  }
  // Unlike a root, a power is positive for -0 and for minus infinity.
  if (e->op == Op::Power && (*e)[1]->is_literal() && (*e)[1]->literal().as<double>() == 0.5) {
    Value* is_least = b_.CreateFCmpOEQ(a, ConstantFP::getInfinity(a->getType(), true));
    return b_.CreateUnaryIntrinsic(
        intrinsic::fabs, b_.CreateSelect(is_least, a, b_.CreateUnaryIntrinsic(intrinsic::sqrt, a)));
  }
  if (is_elementary(e, target_.traits)) return emit_elementary(b_, e, operands, target_);
  if (e->op == Op::ArcSinh || e->op == Op::ArcCosh) return area_function(e->op, e->dtype, a);
  if (e->op == Op::Sinh || e->op == Op::Cosh) return hyperbolic(e->op, e->dtype, a);
  return library_call(e->op, e->dtype, operands);
}

Value* Arithmetic::divide_floats(Value* a, Value* b) {
  const llvm::APFloat* divisor = nullptr;
  llvm::APFloat inverse(0.0);
  // A power of two has an exact inverse, so the quotient is the same.
  if (llvm::PatternMatch::match(b, llvm::PatternMatch::m_APFloat(divisor)) &&
      divisor->getExactInverse(&inverse)) {
    return b_.CreateFMul(a, ConstantFP::get(a->getType(), inverse));
  }
  return b_.CreateFDiv(a, b);
}

Value* Arithmetic::floor_floats(Op op, Value* a, Value* b) {
  const auto number = [&](double value) { return ConstantFP::get(a->getType(), value); };
  Value* zero = number(0);
  Value* rest = b_.CreateFRem(a, b);
  Value* exact = b_.CreateFCmpOEQ(rest, zero);
  Value* crosses = b_.CreateAnd(
      b_.CreateNot(exact), b_.CreateXor(b_.CreateFCmpOLT(rest, zero), b_.CreateFCmpOLT(b, zero)));
  if (op == Op::Mod)
    return b_.CreateSelect(exact, b_.CreateCopySign(zero, b),
                           b_.CreateSelect(crosses, b_.CreateFAdd(rest, b), rest));

  Value* plain = b_.CreateFDiv(a, b);
  Value* quotient = b_.CreateFDiv(b_.CreateFSub(a, rest), b);
  quotient = b_.CreateSelect(crosses, b_.CreateFSub(quotient, number(1)), quotient);
  Value* below = b_.CreateUnaryIntrinsic(intrinsic::floor, quotient);
  Value* rounded = b_.CreateSelect(b_.CreateFCmpOGT(b_.CreateFSub(quotient, below), number(0.5)),
                                   b_.CreateFAdd(below, number(1)), below);
  rounded =
      b_.CreateSelect(b_.CreateFCmpOEQ(quotient, zero), b_.CreateCopySign(zero, plain), rounded);
  return b_.CreateSelect(b_.CreateFCmpOEQ(b, zero), plain, rounded);
}

/// Both zeros have the sign +0, and NaN stays NaN.
Value* Arithmetic::sign_of_float(Value* a) {
  const auto number = [&](double value) { return ConstantFP::get(a->getType(), value); };
  return b_.CreateSelect(b_.CreateFCmpONE(a, number(0)), b_.CreateCopySign(number(1), a),
                         b_.CreateUnaryIntrinsic(intrinsic::fabs, a));
}

/// The library's log1p overflows near the end of the range. There it is log1p(x / 256) + log(256).
Value* Arithmetic::log_of_one_plus(DType dtype, Value* a) {
  const auto number = [&](double value) { return ConstantFP::get(a->getType(), value); };
  Value* large = b_.CreateFCmpOGT(a, number(dtype == DType::Float32 ? 0x1p126 : 0x1p1019));
  Value* result =
      library_call(Op::Log1p, dtype, {b_.CreateSelect(large, b_.CreateFMul(a, number(0x1p-8)), a)});
  return b_.CreateSelect(large, b_.CreateFAdd(result, number(8 * std::numbers::ln2)), result);
}

/// The library's sinh and cosh overflow where exp does, a little before their results would. For
/// such an argument, f(x) is computed as 2 f(x / 2)^2.
Value* Arithmetic::hyperbolic(Op op, DType dtype, Value* a) {
  const auto number = [&](double value) { return ConstantFP::get(a->getType(), value); };
  const auto size_of_value = [&](Value* x) { return b_.CreateUnaryIntrinsic(intrinsic::fabs, x); };
  Value* large = b_.CreateFCmpOGT(size_of_value(a), number(dtype == DType::Float32 ? 88 : 709));
  Value* result =
      library_call(op, dtype, {b_.CreateSelect(large, b_.CreateFMul(a, number(0.5)), a)});
  return b_.CreateSelect(large, b_.CreateFMul(b_.CreateFAdd(result, result), size_of_value(result)),
                         result);
}

/// The library's arcsinh and arccosh square their argument, which may overflow. For a large x both
/// are log(2 |x|), so f(x) is computed as 2 f(sqrt(|x|) / 2) + log(2).
Value* Arithmetic::area_function(Op op, DType dtype, Value* a) {
  const auto number = [&](double value) { return ConstantFP::get(a->getType(), value); };
  Value* size = b_.CreateUnaryIntrinsic(intrinsic::fabs, a);
  Value* large = b_.CreateFCmpOGT(size, number(0x1p60));
  Value* root = b_.CreateCopySign(
      b_.CreateFMul(b_.CreateUnaryIntrinsic(intrinsic::sqrt, size), number(0.5)), a);
  Value* result = library_call(op, dtype, {b_.CreateSelect(large, root, a)});
  Value* doubled =
      b_.CreateFAdd(b_.CreateFAdd(result, result), b_.CreateCopySign(number(std::numbers::ln2), a));
  return b_.CreateSelect(large, doubled, result);
}

Value* Arithmetic::library_call(Op op, DType dtype, llvm::ArrayRef<Value*> operands) {
  const unsigned native = target_.traits.math_lanes(size_of(dtype));
  llvm::Type* vector = llvm::FixedVectorType::get(type(dtype), native);
  llvm::FunctionCallee callee = b_.GetInsertBlock()->getModule()->getOrInsertFunction(
      vector_math_symbol(op, dtype, target_),
      llvm::FunctionType::get(vector, llvm::SmallVector<llvm::Type*>(operands.size(), vector),
                              false));

  llvm::SmallVector<Value*> pieces = in_registers(b_, operands[0], native);
  llvm::SmallVector<Value*> seconds;
  if (operands.size() > 1) seconds = in_registers(b_, operands[1], native);
  for (size_t n = 0; n < pieces.size(); ++n) {
    llvm::CallInst* call = seconds.empty() ? b_.CreateCall(callee, pieces[n])
                                           : b_.CreateCall(callee, {pieces[n], seconds[n]});
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    pieces[n] = call;
  }
  return from_registers(b_, pieces, operands[0]->getType());
}

Value* Arithmetic::on_integers(Expr e, Value* a, Value* b) {
  const bool has_sign = is_signed(e->dtype);
  switch (e->op) {
    case Op::Add: return b_.CreateAdd(a, b);
    case Op::Sub: return b_.CreateSub(a, b);
    case Op::Mul: return b_.CreateMul(a, b);
    case Op::Power: return integer_power(e, a, b);
    case Op::Min:
      return b_.CreateBinaryIntrinsic(has_sign ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::Max:
      return b_.CreateBinaryIntrinsic(has_sign ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::And: return b_.CreateAnd(a, b);
    case Op::Or: return b_.CreateOr(a, b);
    case Op::Xor: return b_.CreateXor(a, b);
    case Op::Not: return b_.CreateNot(a);
    case Op::Neg: return b_.CreateNeg(a);
    case Op::Abs: return has_sign ? b_.CreateBinaryIntrinsic(intrinsic::abs, a, b_.getFalse()) : a;
    case Op::Sign:
      return b_.CreateSub(
          b_.CreateZExt(compare(Op::Gt, e->dtype, a, ConstantInt::get(a->getType(), 0)),
                        a->getType()),
          b_.CreateZExt(compare(Op::Lt, e->dtype, a, ConstantInt::get(a->getType(), 0)),
                        a->getType()));
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return a;
    default: break;
  }
  const int64_t divisor = (*e)[1]->is_literal() ? (*e)[1]->attr : 0;
  if (divisor > 0 && llvm::isPowerOf2_64(divisor)) {
    if (e->op == Op::Mod) return b_.CreateAnd(a, divisor - 1);
    if (e->op == Op::FloorDiv && has_sign) return b_.CreateAShr(a, llvm::Log2_64(divisor));
  }
  return divide_integers(e->op, has_sign, a, b);
}

Value* Arithmetic::divide_integers(Op op, bool has_sign, Value* a, Value* b) {
  const auto number = [&](int64_t value) { return ConstantInt::get(a->getType(), value, true); };
  const bool wants_quotient = op == Op::Div || op == Op::FloorDiv;
  // The hardware traps on the divisors 0 and -1, so the code divides by 1 in their place.
  Value* by_zero = b_.CreateICmpEQ(b, number(0));
  Value* by_minus_one =
      has_sign ? b_.CreateICmpEQ(b, number(-1)) : llvm::Constant::getNullValue(by_zero->getType());
  Value* divisor = b_.CreateSelect(b_.CreateOr(by_zero, by_minus_one), number(1), b);
  Value* quotient = has_sign ? b_.CreateSDiv(a, divisor) : b_.CreateUDiv(a, divisor);
  Value* rest = b_.CreateSub(a, b_.CreateMul(quotient, divisor));
  if (has_sign && (op == Op::FloorDiv || op == Op::Mod)) {
    Value* crosses = b_.CreateAnd(b_.CreateICmpNE(rest, number(0)),
                                  b_.CreateICmpSLT(b_.CreateXor(rest, divisor), number(0)));
    quotient = b_.CreateSelect(crosses, b_.CreateSub(quotient, number(1)), quotient);
    rest = b_.CreateSelect(crosses, b_.CreateAdd(rest, divisor), rest);
  }
  if (!wants_quotient) return rest;
  return b_.CreateSelect(by_zero, number(0),
                         b_.CreateSelect(by_minus_one, b_.CreateNeg(a), quotient));
}

Value* Arithmetic::integer_power(Expr e, Value* a, Value* b) {
  if (Expr exponent = (*e)[1]; exponent->is_literal() && exponent->attr >= 0) {
    Value* result = ConstantInt::get(a->getType(), 1);
    for (int64_t rest = exponent->attr; rest != 0; rest >>= 1, a = b_.CreateMul(a, a)) {
      if (rest & 1) result = b_.CreateMul(result, a);
    }
    return result;
  }
  llvm::Type* word = b_.getInt64Ty();
  const bool has_sign = is_signed(e->dtype);
  const llvm::FunctionCallee callee = b_.GetInsertBlock()->getModule()->getOrInsertFunction(
      kIntegerPowerSymbol, word, word, word, word);
  const auto one_lane = [&](Value* base, Value* exponent) {
    Value* power =
        b_.CreateCall(callee, {b_.CreateIntCast(base, word, has_sign),
                               b_.CreateIntCast(exponent, word, has_sign), b_.getInt64(has_sign)});
    return b_.CreateTrunc(power, base->getType());
  };
  if (lanes_of(a) == 0) return one_lane(a, b);
  Value* result = a;
  for (uint64_t lane = 0; lane < lanes_of(a); ++lane) {
    result = b_.CreateInsertElement(
        result, one_lane(b_.CreateExtractElement(a, lane), b_.CreateExtractElement(b, lane)), lane);
  }
  return result;
}

}  // namespace fencil
