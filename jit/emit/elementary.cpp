#include "jit/emit/elementary.hpp"

#include <llvm/IR/Module.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

namespace fencil {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr int kExponentShift = 52;

/// The high part ends in 11 zero bits, so its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42fefa3800p-1;
constexpr double kLn2Low = (std::numbers::ln2 - kLn2High) + 0x1.abc9e3b39803fp-56;
constexpr double kTwoThirdsLow = 0x1.5555555555555p-55;

// The polynomials interpolate their functions at Chebyshev nodes, and begin with the constant term.

/// (exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2.
constexpr std::array kExpTail = {
    0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d37p-5,  0x1.11111111109a6p-7,
    0x1.6c16c1789d1d7p-10, 0x1.a01a01a7cebcdp-13, 0x1.a019b8ca26fcfp-16, 0x1.71de0d85293b8p-19,
    0x1.2891d4ffbb0f9p-22, 0x1.af390ba7e6f47p-26};
/// With s = (m - 1) / (m + 1) and z = s^2, log(m) is 2 s + s z (2/3 + 2/5 z + 2/7 z^2 + ...). This
/// is that series for m between the roots of 1/2 and of 2.
constexpr std::array kLogTail = {0x1.5555555555558p-1, 0x1.9999999995273p-2, 0x1.2492492dfd86cp-2,
                                 0x1.c71c62d5e53e0p-3, 0x1.7462b91b8df65p-3, 0x1.39fdcceb4bb45p-3,
                                 0x1.2b5f68a50d903p-3};
/// The same from 2/5 on, for a logarithm of about 64 bits.
constexpr std::array kLongLogTail = {
    0x1.999999999999ap-2, 0x1.2492492492522p-2, 0x1.c71c71c6ea5acp-3, 0x1.745d177ad436ap-3,
    0x1.3b1395b82701ep-3, 0x1.1118cd67251c5p-3, 0x1.df7ba1f4809c3p-4, 0x1.e03a7acf07f85p-4};

/// The exponent of a power multiplies the error of the logarithm. Up to this one, an ordinary
/// logarithm of the base's fraction is good enough.
constexpr double kSmallExponent = 4;

/// A number with more bits than a double has.
struct Sum {
  Value* high;
  Value* low;
};

class Elementary {
 public:
  Elementary(llvm::IRBuilder<>& builder, llvm::Type* reals)
      : b_(builder), reals_(reals), words_(reals->getWithNewType(builder.getInt64Ty())) {}

  /// `x.low` may be null.
  Value* exp(Sum x) {
    // Beyond these bounds the result is 0 or infinite. A NaN passes both.
    Value* high = b_.CreateSelect(b_.CreateFCmpOGT(number(-746), x.high), number(-746), x.high);
    high = b_.CreateSelect(b_.CreateFCmpOLT(number(710), high), number(710), high);
    Value* n = unary(intrinsic::roundeven, times(high, number(std::numbers::log2e)));
    Value* low = x.low ? fma(n, number(-kLn2Low), x.low) : times(n, number(-kLn2Low));
    Value* r = plus(fma(n, number(-kLn2High), high), low);
    Value* square = times(r, r);
    Value* fraction = plus(fma(square, polynomial(kExpTail, r, square), r), number(1));
    // 2^n may be out of range although the result is not, so it is applied in two halves. The
    // addition leaves the sum of their biased exponents in the low bits.
    Value* both = bits(plus(n, number(0x1.8p52 + 2 * 1023)));
    Value* half = b_.CreateLShr(both, 1);
    const auto scale = [&](Value* biased) { return real(b_.CreateShl(biased, kExponentShift)); };
    return times(times(fraction, scale(half)), scale(b_.CreateSub(both, half)));
  }

  Value* log(Value* x) {
    const auto [exponent, m] = split(x);
    Value* sum =
        fma(exponent, number(kLn2High), fma(exponent, number(kLn2Low), log_of_fraction(m)));
    return b_.CreateSelect(b_.CreateFCmpOLT(x, number(0)), number(kNaN), with_ends(x, sum));
  }

  /// |x|^y, unless that comes to 0 times infinity. `is_small` says that y is no more in size than
  /// kSmallExponent.
  Value* power_of_size(Value* x, Value* y, bool is_small) {
    Value* size = unary(intrinsic::fabs, x);
    const auto [exponent, m] = split(size);
    const Sum part = is_small ? Sum{log_of_fraction(m), nullptr} : long_log_of_fraction(m);
    Sum log = add_smaller(times(exponent, number(kLn2High)), part.high);
    log.low = fma(exponent, number(kLn2Low), part.low ? plus(log.low, part.low) : log.low);

    Sum product = multiply(y, with_ends(size, log.high));
    // The error of a huge product is huge too, or NaN.
    product.low =
        b_.CreateSelect(b_.CreateFCmpOLT(unary(intrinsic::fabs, product.high), number(746)),
                        fma(y, log.low, product.low), number(0));
    return exp(product);
  }

  /// Makes x^y of the result of power_of_size().
  Value* with_sign(Value* result, Value* x, Value* y, std::optional<double> known) {
    Value* size = unary(intrinsic::fabs, x);
    if (!known || *known == 0 || !std::isfinite(*known)) {
      Value* is_one =
          b_.CreateOr(b_.CreateFCmpOEQ(y, number(0)), b_.CreateFCmpOEQ(size, number(1)));
      result = b_.CreateSelect(is_one, number(1), result);
    }

    const auto is_whole = [&](double factor) -> Value* {
      if (known) return b_.getInt1(std::trunc(*known * factor) == *known * factor);
      Value* scaled = times(y, number(factor));
      return b_.CreateFCmpOEQ(unary(intrinsic::trunc, scaled), scaled);
    };
    Value* is_negative =
        b_.CreateAnd(b_.CreateFCmpOLT(x, number(0)), b_.CreateFCmpOGT(x, number(-kInfinity)));
    return b_.CreateSelect(is_whole(1),
                           b_.CreateSelect(is_whole(0.5), result, b_.CreateCopySign(result, x)),
                           b_.CreateSelect(is_negative, number(kNaN), result));
  }

 private:
  Value* number(double value) const { return llvm::ConstantFP::get(reals_, value); }
  Value* word(uint64_t value) const { return llvm::ConstantInt::get(words_, value); }
  Value* bits(Value* x) { return b_.CreateBitCast(x, words_); }
  Value* real(Value* x) { return b_.CreateBitCast(x, reals_); }
  Value* plus(Value* a, Value* b) { return b_.CreateFAdd(a, b); }
  Value* minus(Value* a, Value* b) { return b_.CreateFSub(a, b); }
  Value* times(Value* a, Value* b) { return b_.CreateFMul(a, b); }
  Value* unary(intrinsic::ID id, Value* x) { return b_.CreateUnaryIntrinsic(id, x); }
  Value* fma(Value* a, Value* b, Value* c) {
    return b_.CreateIntrinsic(intrinsic::fma, {reals_}, {a, b, c});
  }

  Sum multiply(Value* a, Value* b) {
    Value* high = times(a, b);
    return {high, fma(a, b, b_.CreateFNeg(high))};
  }

  /// `a` is 0, or no smaller in size than `b`.
  Sum add_smaller(Value* a, Value* b) {
    Value* high = plus(a, b);
    return {high, plus(minus(a, high), b)};
  }

  /// The even and the odd terms are two chains, so that each step waits half as long.
  Value* polynomial(std::span<const double> terms, Value* x, Value* square) {
    std::array<Value*, 2> chains{};
    for (size_t n = terms.size(); n-- > 0;) {
      Value*& chain = chains[n % 2];
      chain = chain ? fma(chain, square, number(terms[n])) : number(terms[n]);
    }
    return fma(chains[1], x, chains[0]);
  }

  /// Returns e and m for a positive x = 2^e m, with m between the roots of 1/2 and of 2.
  std::pair<Value*, Value*> split(Value* x) {
    constexpr auto kLeast = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
    Value* is_subnormal = b_.CreateFCmpOLT(x, number(std::numeric_limits<double>::min()));
    Value* normal = b_.CreateSelect(is_subnormal, times(x, number(0x1p54)), x);
    Value* moved = b_.CreateAdd(bits(normal), word(std::bit_cast<uint64_t>(1.0) - kLeast));
    Value* m = b_.CreateAdd(b_.CreateAnd(moved, (uint64_t{1} << kExponentShift) - 1), word(kLeast));
    // The biased exponent becomes the fraction of 2^52.
    Value* biased = b_.CreateOr(b_.CreateLShr(moved, kExponentShift), bits(number(0x1p52)));
    Value* bias = b_.CreateSelect(is_subnormal, number(0x1p52 + 1023 + 54), number(0x1p52 + 1023));
    return {minus(real(biased), bias), real(m)};
  }

  /// Replaces the logarithm of `x` where that is 0, infinite or NaN.
  Value* with_ends(Value* x, Value* log) {
    log = b_.CreateSelect(b_.CreateFCmpOLT(x, number(kInfinity)), log, x);
    return b_.CreateSelect(b_.CreateFCmpOEQ(x, number(0)), number(-kInfinity), log);
  }

  Value* log_of_fraction(Value* m) {
    Value* f = minus(m, number(1));
    Value* s = b_.CreateFDiv(f, plus(m, number(1)));
    Value* z = times(s, s);
    // 2 s equals f - s f, in which the error of s weighs less.
    return fma(s, fma(z, polynomial(kLogTail, z, times(z, z)), b_.CreateFNeg(f)), f);
  }

  Sum long_log_of_fraction(Value* m) {
    Value* f = minus(m, number(1));
    const Sum divisor = add_smaller(number(1), m);
    Value* inverse = b_.CreateFDiv(number(1), divisor.high);
    Value* s = times(f, inverse);
    Value* minus_s = b_.CreateFNeg(s);
    Value* s_low = times(fma(minus_s, divisor.low, fma(minus_s, divisor.high, f)), inverse);
    const Sum z = multiply(s, s);
    Sum cube = multiply(s, z.high);
    cube.low = fma(s, z.low, cube.low);
    Value* z_squared = times(z.high, z.high);
    Value* rest = polynomial(kLongLogTail, z.high, z_squared);
    Value* series = fma(z.high, rest, number(2.0 / 3));
    Value* series_low =
        plus(fma(z.high, rest, minus(number(2.0 / 3), series)), number(kTwoThirdsLow));
    Sum tail = multiply(cube.high, series);
    tail.low = fma(cube.high, series_low, fma(cube.low, series, tail.low));
    // The derivative by s is 2 / (1 - z).
    Value* slope = fma(plus(z.high, z_squared), number(2), number(2));
    const Sum sum = add_smaller(plus(s, s), tail.high);
    return {sum.high, plus(sum.low, fma(s_low, slope, tail.low))};
  }

  llvm::IRBuilder<>& b_;
  llvm::Type* reals_;
  llvm::Type* words_;
};

/// Calls the module's function of that name for the operands' type. If there is none yet, `body`
/// emits it. So the time to compile does not grow with the number of calls.
Value* call(llvm::IRBuilder<>& builder, std::string name, llvm::ArrayRef<Value*> operands,
            const std::function<Value*(Elementary, Value* x, Value* y)>& body) {
  llvm::Type* type = operands[0]->getType();
  const llvm::Function& caller = *builder.GetInsertBlock()->getParent();
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  name += "." + std::to_string(type->getPrimitiveSizeInBits().getFixedValue());
  llvm::Function* function = module.getFunction(name);
  if (!function) {
    function = llvm::Function::Create(
        llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*>(operands.size(), type), false),
        llvm::Function::InternalLinkage, name, module);
    function->setAttributes(caller.getAttributes());
    function->setDoesNotAccessMemory();
    llvm::IRBuilder<> own(llvm::BasicBlock::Create(module.getContext(), "entry", function));
    own.CreateRet(body({own, type}, function->getArg(0), function->getArg(operands.size() - 1)));
  }
  llvm::CallInst* made = builder.CreateCall(function, operands);
  made->addFnAttr(llvm::Attribute::WillReturn);
  return made;
}

}  // namespace

Value* emit_exp(llvm::IRBuilder<>& builder, Value* x) {
  return call(builder, "fencil.exp", {x},
              [](Elementary math, Value* a, Value* /*b*/) { return math.exp({a, nullptr}); });
}

Value* emit_log(llvm::IRBuilder<>& builder, Value* x) {
  return call(builder, "fencil.log", {x},
              [](Elementary math, Value* a, Value* /*b*/) { return math.log(a); });
}

Value* emit_power(llvm::IRBuilder<>& builder, Value* x, Value* y, std::optional<double> known) {
  const bool is_small = known && std::abs(*known) <= kSmallExponent;
  Value* size =
      call(builder, is_small ? "fencil.small_power" : "fencil.power", {x, y},
           [&](Elementary math, Value* a, Value* b) { return math.power_of_size(a, b, is_small); });
  return Elementary(builder, x->getType()).with_sign(size, x, y, known);
}

}  // namespace fencil
