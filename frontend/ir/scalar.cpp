#include "frontend/ir/scalar.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

template <typename T>
using Limits = std::numeric_limits<T>;

template <typename T>
T floor_remainder(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Floor division as in NumPy, which is exact even where a / b would round up to the next integer.
template <typename T>
T floor_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T below = std::floor(quotient);
  return quotient - below > T{0.5} ? below + 1 : below;
}

/// -0 is less than +0 here, so that the result never depends on the order of the operands.
template <typename T>
T float_extreme(T a, T b, bool least) {
  if (std::isnan(a) || std::isnan(b)) return Limits<T>::quiet_NaN();
  const bool a_less = a == b ? std::signbit(a) : a < b;
  return a_less == least ? a : b;
}

template <typename T>
T float_arithmetic(Op op, T a, T b, T c) {
  switch (op) {
    case Op::Fma: return std::fma(a, b, c);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::FloorDiv: return floor_quotient(a, b);
    case Op::Mod: return floor_remainder(a, b);
    case Op::Fmod: return std::fmod(a, b);
    case Op::Power: return std::pow(a, b);
    case Op::Min: return float_extreme(a, b, true);
    case Op::Max: return float_extreme(a, b, false);
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Sign: return std::isnan(a) ? a : static_cast<T>((a > 0) - (a < 0));
    case Op::Sqrt: return std::sqrt(a);
    case Op::Cbrt: return std::cbrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Gamma: return std::tgamma(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::ArcSin: return std::asin(a);
    case Op::ArcCos: return std::acos(a);
    case Op::ArcTan: return std::atan(a);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::ArcSinh: return std::asinh(a);
    case Op::ArcCosh: return std::acosh(a);
    case Op::ArcTanh: return std::atanh(a);
    case Op::ArcTan2: return std::atan2(a, b);
    case Op::Hypot: return std::hypot(a, b);
    case Op::Log10: return std::log10(a);
    case Op::Log2: return std::log2(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    default: throw InternalError("not an operation on floats");
  }
}

/// `T` is int64_t or uint64_t; the caller cuts the result down to the element type.
template <typename T>
uint64_t integer_division(Op op, T a, T b) {
  const bool quotient = op == Op::Div || op == Op::FloorDiv;
  if (b == 0) return 0;
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return quotient ? 0 - static_cast<uint64_t>(a) : 0;
    const bool floors = op == Op::FloorDiv || op == Op::Mod;
    if (floors && a % b != 0 && (a < 0) != (b < 0)) return quotient ? a / b - 1 : a % b + b;
  }
  return quotient ? a / b : a % b;
}

template <typename T>
uint64_t integer_arithmetic(Op op, T a, T b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::Div:
    case Op::FloorDiv:
    case Op::Mod:
    case Op::Fmod: return integer_division(op, a, b);
    case Op::Power: return integer_power(a, b, std::is_signed_v<T>);
    case Op::Min: return a < b ? x : y;
    case Op::Max: return a < b ? y : x;
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::Not: return ~x;
    case Op::Neg: return 0 - x;
    case Op::Abs: return std::cmp_less(a, 0) ? 0 - x : x;
    case Op::Sign: return std::cmp_less(a, 0) ? ~uint64_t{0} : uint64_t{a != 0};
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Trunc: return x;
    default: throw InternalError("not an operation on integers");
  }
}

template <typename T>
bool test(Op op, T a, T b) {
  switch (op) {
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    case Op::Ge: return a >= b;
    case Op::IsFinite: return std::isfinite(a);
    case Op::IsInf: return std::isinf(a);
    default: return std::isnan(a);
  }
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, bool> ||
                std::is_same_v<From, bool>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits<To>::min())) return Limits<To>::min();
    return value >= static_cast<From>(Limits<To>::max()) ? Limits<To>::max()
                                                         : static_cast<To>(value);
  } else {
    if (std::in_range<To>(value)) return static_cast<To>(value);
    return value > 0 ? Limits<To>::max() : Limits<To>::min();
  }
}

}  // namespace

Scalar Scalar::missing(DType dtype) {
  return is_float(dtype) ? of(dtype, Limits<double>::quiet_NaN()) : Scalar{dtype, 0};
}

Scalar Scalar::identity(Op op, DType dtype) {
  const Scalar infinity = of(DType::Float64, Limits<double>::infinity());
  switch (op) {
    case Op::Mul: return of(dtype, 1);
    case Op::And: return apply(Op::Not, {{of(dtype, 0)}});
    case Op::Min: return cast(infinity, dtype);
    case Op::Max:
      return dtype == DType::Bool ? of(dtype, 0) : cast(apply(Op::Neg, {{infinity}}), dtype);
    default: return of(dtype, 0);
  }
}

std::string Scalar::text() const {
  if (dtype == DType::Bool) return bits ? "true" : "false";
  if (!is_float(dtype))
    return is_signed(dtype) ? std::to_string(bits) : std::to_string(as<uint64_t>());
  if (std::isnan(as<double>())) return "nan";
  std::string digits = fmt::format("{}", as<double>());
  if (dtype == DType::Float32) {
    // A literal is read as a double first, which in rare cases rounds the short form differently.
    const std::string brief = fmt::format("{}", as<float>());
    double read = 0;
    std::from_chars(brief.data(), brief.data() + brief.size(), read);
    if (static_cast<float>(read) == as<float>()) digits = brief;
  }
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

Scalar cast(Scalar value, DType to) {
  return dispatch(value.dtype, [&]<typename From>(From) {
    return dispatch(to,
                    [&]<typename To>(To) { return Scalar::of(to, convert<To>(value.as<From>())); });
  });
}

Scalar apply(Op op, std::span<const Scalar> operands) {
  const Scalar a = operands.front();
  const Scalar b = operands[operands.size() > 1 ? 1 : 0];
  const OpKind kind = op == Op::Fma ? OpKind::Arithmetic : info_of(op).kind;
  return dispatch(a.dtype, [&]<typename T>(T) {
    if (kind == OpKind::Comparison || kind == OpKind::Predicate) {
      return Scalar::of(DType::Bool, test(op, a.as<T>(), b.as<T>()));
    }
    if constexpr (std::is_floating_point_v<T>) {
      return Scalar::of(a.dtype,
                        float_arithmetic(op, a.as<T>(), b.as<T>(), operands.back().as<T>()));
    } else {
      using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
      const uint64_t wide = integer_arithmetic(op, a.as<Wide>(), b.as<Wide>());
      return Scalar::of(a.dtype, static_cast<T>(std::is_same_v<T, bool> ? wide & 1 : wide));
    }
  });
}

int64_t integer_power(int64_t base, int64_t exponent, bool is_signed) {
  if (is_signed && exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto rest = static_cast<uint64_t>(exponent); rest != 0; rest >>= 1, square *= square) {
    if (rest & 1) result *= square;
  }
  return static_cast<int64_t>(result);
}

}  // namespace fencil
