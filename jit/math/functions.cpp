// This file is built once for each instruction set, whose vectors have VECTOR_BYTES. The C++
// compiler turns the functions of one number into vector code, so they must stay free of branches.
// What they use of the standard library must be small enough to be inlined, or the linker might
// give another file a copy with these instructions.
#include "jit/math/functions.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace fencil {
namespace {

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
  double high;
  /// Adding -0 changes no number, so it costs nothing.
  double low = -0.0;
};

uint64_t bits(double x) { return std::bit_cast<uint64_t>(x); }
double real(uint64_t x) { return std::bit_cast<double>(x); }

Sum multiply(double a, double b) {
  const double high = a * b;
  return {high, std::fma(a, b, -high)};
}

/// `a` is 0, or no smaller in size than `b`.
Sum add_smaller(double a, double b) {
  const double high = a + b;
  return {high, (a - high) + b};
}

/// Every second term from the N-th on.
template <size_t N, size_t Count>
double chain(const std::array<double, Count>& terms, double square) {
  if constexpr (N + 2 < Count) return std::fma(chain<N + 2>(terms, square), square, terms[N]);
  return terms[N];
}

/// The even and the odd terms are two chains, so that each step waits half as long.
template <size_t Count>
double polynomial(const std::array<double, Count>& terms, double x) {
  return std::fma(chain<1>(terms, x * x), x, chain<0>(terms, x * x));
}

[[gnu::always_inline]] inline double exp_of(Sum x) {
  // Beyond these bounds the result is 0 or infinite. A NaN passes both.
  double high = -746 > x.high ? -746 : x.high;
  high = 710 < high ? 710 : high;
  const double n = __builtin_roundeven(high * std::numbers::log2e);
  const double r = std::fma(n, -kLn2High, high) + std::fma(n, -kLn2Low, x.low);
  const double fraction = std::fma(r * r, polynomial(kExpTail, r), r) + 1;
  // 2^n may be out of range although the result is not, so it is applied in two halves. The
  // addition leaves the sum of their biased exponents in the low bits.
  const uint64_t both = bits(n + (0x1.8p52 + 2 * 1023));
  const uint64_t half = both >> 1;
  return fraction * real(half << kExponentShift) * real((both - half) << kExponentShift);
}

/// A positive number is 2^exponent times its fraction, which lies between the roots of 1/2 and
/// of 2.
struct Parts {
  double exponent;
  double fraction;
};

[[gnu::always_inline]] inline Parts split(double x) {
  constexpr auto kLeast = std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2);
  const bool is_subnormal = x < std::numeric_limits<double>::min();
  const double scaled = x * 0x1p54;
  const uint64_t moved = bits(is_subnormal ? scaled : x) + (bits(1.0) - kLeast);
  // The biased exponent becomes the fraction of 2^52.
  const double biased = real(moved >> kExponentShift | bits(0x1p52));
  return {biased - (is_subnormal ? 0x1p52 + 1023 + 54 : 0x1p52 + 1023),
          real((moved & ((uint64_t{1} << kExponentShift) - 1)) + kLeast)};
}

/// Replaces the logarithm of `x` where that is 0, infinite or NaN.
double with_ends(double x, double log) {
  log = x < kInfinity ? log : x;
  return x == 0 ? -kInfinity : log;
}

[[gnu::always_inline]] inline double log_of_fraction(double m) {
  const double f = m - 1;
  const double s = f / (m + 1);
  const double z = s * s;
  // 2 s equals f - s f, in which the error of s weighs less.
  return std::fma(s, std::fma(z, polynomial(kLogTail, z), -f), f);
}

[[gnu::always_inline]] inline Sum long_log_of_fraction(double m) {
  const double f = m - 1;
  const Sum divisor = add_smaller(1, m);
  const double inverse = 1 / divisor.high;
  const double s = f * inverse;
  const double s_low = std::fma(-s, divisor.low, std::fma(-s, divisor.high, f)) * inverse;
  const Sum z = multiply(s, s);
  Sum cube = multiply(s, z.high);
  cube.low = std::fma(s, z.low, cube.low);
  const double rest = polynomial(kLongLogTail, z.high);
  const double series = std::fma(z.high, rest, 2.0 / 3);
  const double series_low = std::fma(z.high, rest, 2.0 / 3 - series) + kTwoThirdsLow;
  Sum tail = multiply(cube.high, series);
  tail.low = std::fma(cube.high, series_low, std::fma(cube.low, series, tail.low));
  // The derivative by s is 2 / (1 - z).
  const double slope = std::fma(z.high + z.high * z.high, 2.0, 2.0);
  const Sum sum = add_smaller(s + s, tail.high);
  return {sum.high, sum.low + std::fma(s_low, slope, tail.low)};
}

[[gnu::always_inline]] inline double log_of(double x) {
  const auto [exponent, m] = split(x);
  const double sum = std::fma(exponent, kLn2High, std::fma(exponent, kLn2Low, log_of_fraction(m)));
  const double log = with_ends(x, sum);
  return x < 0 ? kNaN : log;
}

template <bool IsSmall>
[[gnu::always_inline]] inline double power_of_size(double x, double y) {
  const double size = std::abs(x);
  const auto [exponent, m] = split(size);
  const Sum part = IsSmall ? Sum{log_of_fraction(m)} : long_log_of_fraction(m);
  Sum log = add_smaller(exponent * kLn2High, part.high);
  log.low = std::fma(exponent, kLn2Low, log.low + part.low);
  const Sum product = multiply(y, with_ends(size, log.high));
  const double low = std::fma(y, log.low, product.low);
  // The error of a huge product is huge too, or NaN.
  return exp_of({product.high, std::abs(product.high) < 746 ? low : 0});
}

using Vector [[gnu::vector_size(VECTOR_BYTES)]] = double;
constexpr size_t kLanes = VECTOR_BYTES / sizeof(double);

template <Elementary F, size_t Count>
[[gnu::always_inline]] inline void apply(std::array<double, Count>& x,
                                         const std::array<double, Count>& y) {
#pragma omp simd simdlen(Count)
  for (size_t n = 0; n < Count; ++n) {
    if constexpr (F == Elementary::Exp) {
      x[n] = exp_of({x[n]});
    } else if constexpr (F == Elementary::Log) {
      x[n] = log_of(x[n]);
    } else {
      x[n] = power_of_size < F == Elementary::SmallPower > (x[n], y[n]);
    }
  }
}

template <Elementary F>
Vector single(Vector x, Vector y) {
  using Lanes = std::array<double, kLanes>;
  auto lanes = std::bit_cast<Lanes>(x);
  apply<F>(lanes, std::bit_cast<Lanes>(y));
  return std::bit_cast<Vector>(lanes);
}

struct Pair {
  Vector first;
  Vector second;
};

template <Elementary F>
Vector pair(Vector x, Vector x2, Vector y, Vector y2, Vector* second_result) {
  using Lanes = std::array<double, 2 * kLanes>;
  auto lanes = std::bit_cast<Lanes>(Pair{x, x2});
  apply<F>(lanes, std::bit_cast<Lanes>(Pair{y, y2}));
  const auto results = std::bit_cast<Pair>(lanes);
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
