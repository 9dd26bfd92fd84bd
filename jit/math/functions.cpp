// This file is built once for each instruction set, whose vectors have VECTOR_BYTES. What it uses
// of the standard library must be small enough to be inlined, or the linker might give another file
// a copy with these instructions.
#include "jit/math/functions.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <limits>
#include <numbers>

#include "jit/math/numbers.hpp"

namespace fencil {
namespace {

using math::Bits;
using math::Real;
using math::Vector;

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

/// A number with more bits than a double has.
struct Sum {
  Real high;
  /// Adding -0 changes no number, so it costs nothing.
  Real low = -0.0;
};

FENCIL_INLINE Sum multiply(Real a, Real b) {
  const Real high = a * b;
  return {high, fma(a, b, -high)};
}

/// `a` is 0, or no smaller in size than `b`.
FENCIL_INLINE Sum add_smaller(Real a, Real b) {
  const Real high = a + b;
  return {high, (a - high) + b};
}

/// Every second term from the N-th on.
template <std::size_t N, std::size_t Count>
FENCIL_INLINE Real chain(const std::array<double, Count>& terms, Real square) {
  if constexpr (N + 2 < Count) return fma(chain<N + 2>(terms, square), square, terms[N]);
  return terms[N];
}

/// The even and the odd terms are two chains, so that each step waits half as long.
template <std::size_t Count>
FENCIL_INLINE Real polynomial(const std::array<double, Count>& terms, Real x) {
  return fma(chain<1>(terms, x * x), x, chain<0>(terms, x * x));
}

FENCIL_INLINE Real exp_of(Sum x) {
  // Beyond these bounds the result is 0 or infinite. A NaN passes both.
  Real high = if_less(x.high, -746, -746, x.high);
  high = if_less(710, high, 710, high);
  const Real n = nearest(high * std::numbers::log2e);
  const Real r = fma(n, -kLn2High, high) + fma(n, -kLn2Low, x.low);
  const Real fraction = fma(r * r, polynomial(kExpTail, r), r) + 1;
  // 2^n may be out of range although the result is not, so it is applied in two halves. The
  // addition leaves the sum of their biased exponents in the low bits.
  const Bits both = bits(n + (0x1.8p52 + 2 * 1023));
  const Bits half = both >> 1;
  return fraction * real(half << kExponentShift) * real((both - half) << kExponentShift);
}

/// A positive number is 2^exponent times its fraction, which lies between the roots of 1/2 and
/// of 2.
struct Parts {
  Real exponent;
  Real fraction;
};

FENCIL_INLINE Parts split(Real x) {
  constexpr auto kLeast = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  constexpr auto kOne = std::bit_cast<uint64_t>(1.0);
  constexpr double kLeastNormal = std::numeric_limits<double>::min();
  const Bits moved = bits(if_less(x, kLeastNormal, x * 0x1p54, x)) + (kOne - kLeast);
  // The biased exponent becomes the fraction of 2^52.
  const Real biased = real(moved >> kExponentShift | std::bit_cast<uint64_t>(0x1p52));
  return {biased - if_less(x, kLeastNormal, 0x1p52 + 1023 + 54, 0x1p52 + 1023),
          real((moved & ((uint64_t{1} << kExponentShift) - 1)) + kLeast)};
}

/// Replaces the logarithm of `x` where that is 0, infinite or NaN.
FENCIL_INLINE Real with_ends(Real x, Real log) {
  return if_equal(x, 0, -kInfinity, if_less(x, kInfinity, log, x));
}

FENCIL_INLINE Real log_of_fraction(Real m) {
  const Real f = m - 1;
  const Real s = f / (m + 1);
  const Real z = s * s;
  // 2 s equals f - s f, in which the error of s weighs less.
  return fma(s, fma(z, polynomial(kLogTail, z), -f), f);
}

FENCIL_INLINE Sum long_log_of_fraction(Real m) {
  const Real f = m - 1;
  const Sum divisor = add_smaller(1, m);
  const Real inverse = 1 / divisor.high;
  const Real s = f * inverse;
  const Real s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * inverse;
  const Sum z = multiply(s, s);
  Sum cube = multiply(s, z.high);
  cube.low = fma(s, z.low, cube.low);
  const Real rest = polynomial(kLongLogTail, z.high);
  const Real series = fma(z.high, rest, 2.0 / 3);
  const Real series_low = fma(z.high, rest, 2.0 / 3 - series) + kTwoThirdsLow;
  Sum tail = multiply(cube.high, series);
  tail.low = fma(cube.high, series_low, fma(cube.low, series, tail.low));
  // The derivative by s is 2 / (1 - z).
  const Real slope = fma(z.high + z.high * z.high, 2.0, 2.0);
  const Sum sum = add_smaller(s + s, tail.high);
  return {sum.high, sum.low + fma(s_low, slope, tail.low)};
}

FENCIL_INLINE Real log_of(Real x) {
  const auto [exponent, m] = split(x);
  const Real sum = fma(exponent, kLn2High, fma(exponent, kLn2Low, log_of_fraction(m)));
  const Real log = with_ends(x, sum);
  return if_less(x, 0, kNaN, log);
}

template <bool IsSmall>
FENCIL_INLINE Real power_of_size(Real x, Real y) {
  const Real size = abs(x);
  const auto [exponent, m] = split(size);
  const Sum part = IsSmall ? Sum{log_of_fraction(m)} : long_log_of_fraction(m);
  Sum log = add_smaller(exponent * kLn2High, part.high);
  log.low = fma(exponent, kLn2Low, log.low + part.low);
  const Sum product = multiply(y, with_ends(size, log.high));
  const Real low = fma(y, log.low, product.low);
  // The error of a huge product is huge too, or NaN.
  return exp_of({product.high, if_less(abs(product.high), 746, low, 0)});
}

template <Elementary F>
FENCIL_INLINE Real apply(Real x, Real y) {
  if constexpr (F == Elementary::Exp) return exp_of({x});
  if constexpr (F == Elementary::Log) return log_of(x);
  return power_of_size<(F == Elementary::SmallPower)>(x, y);
}

template <Elementary F>
Vector single(Vector x, Vector y) {
  return apply<F>({x, x}, {y, y}).first;
}

template <Elementary F>
Vector pair(Vector x, Vector x2, Vector y, Vector y2, Vector* second_result) {
  const Real results = apply<F>({x, x2}, {y, y2});
  *second_result = results.second;
  return results.first;
}

template <Elementary F>
void* address(bool is_pair) {
  return is_pair ? reinterpret_cast<void*>(&pair<F>) : reinterpret_cast<void*>(&single<F>);
}

}  // namespace

template <>
void* elementary_function<VECTOR_BYTES>(Elementary function, bool is_pair) {
  switch (function) {
    case Elementary::Exp: return address<Elementary::Exp>(is_pair);
    case Elementary::Log: return address<Elementary::Log>(is_pair);
    case Elementary::Power: return address<Elementary::Power>(is_pair);
    case Elementary::SmallPower: break;
  }
  return address<Elementary::SmallPower>(is_pair);
}

}  // namespace fencil
