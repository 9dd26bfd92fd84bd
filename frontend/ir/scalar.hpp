// Single values, and what each pointwise operation means for them.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "frontend/ir/dtype.hpp"
#include "frontend/ir/op.hpp"

namespace fencil {

struct Scalar {
  DType dtype = DType::Int64;
  /// An integer extended to 64 bits, or the bits of a float widened to a double.
  int64_t bits = 0;

  /// `value` must be representable in `dtype`; `cast` is for values that may not be.
  template <typename T>
  static Scalar of(DType dtype, T value) {
    if (is_float(dtype)) return {dtype, std::bit_cast<int64_t>(static_cast<double>(value))};
    return {dtype, static_cast<int64_t>(value)};
  }
  /// `T` must be the C++ type of `dtype`, or a wider one of its kind.
  template <typename T>
  T as() const {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(std::bit_cast<double>(bits));
    } else {
      return static_cast<T>(bits);
    }
  }

  static Scalar load(DType dtype, const void* address);
  void store(void* address) const;

  /// What a missing neighbor reads as: NaN, 0 or false.
  static Scalar missing(DType dtype);
  /// The value that leaves the other operand of `op` as it is.
  static Scalar identity(Op op, DType dtype);

  /// The shortest text that reads back as this value. A float has a point or an exponent.
  std::string text() const;

  bool operator==(const Scalar&) const = default;
};

/// A float becomes an integer by truncating and saturating, with NaN as 0; so does a wider integer.
Scalar cast(Scalar value, DType to);

/// Any pointwise operation but Cast, on operands of one type.
Scalar apply(Op op, std::span<const Scalar> operands);

inline Scalar apply(Op op, Scalar a, Scalar b) { return apply(op, {{a, b}}); }

/// The integer power that `power` means: it wraps, and a negative exponent truncates toward zero.
int64_t integer_power(int64_t base, int64_t exponent, bool is_signed);

}  // namespace fencil
