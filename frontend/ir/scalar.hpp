// Single values, and what each pointwise operation means for them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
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

  static Scalar load(DType dtype, const void* address) {
    if (dtype == DType::Bool) return of(dtype, *static_cast<const uint8_t*>(address) != 0);
    return dispatch(dtype, [&](auto value) {
      std::memcpy(&value, address, sizeof value);
      return of(dtype, value);
    });
  }
  void store(void* address) const {
    dispatch(dtype, [&]<typename T>(T) {
      const T value = as<T>();
      std::memcpy(address, &value, sizeof value);
    });
  }

  /// What a missing neighbor reads as: NaN, 0 or false.
  static Scalar missing(DType dtype);
  /// Returns the identity of `op`, such as 0 for Add and 1 for Mul.
  static Scalar identity(Op op, DType dtype);

  /// Returns the shortest text that reads back as this value. A finite float has a point or an
  /// exponent.
  std::string text() const;

  bool operator==(const Scalar&) const = default;
};

/// Converts `value` to the type `to`. A value outside the range of an integer type saturates. A
/// float that becomes an integer is truncated, and NaN becomes 0.
Scalar cast(Scalar value, DType to);

/// Computes any pointwise operation but Cast. All operands must have the same type.
Scalar apply(Op op, std::span<const Scalar> operands);

inline Scalar apply(Op op, Scalar a, Scalar b) { return apply(op, {{a, b}}); }

/// Computes the builtin `power` on integers. Overflow wraps, and the result of a negative exponent
/// is truncated toward zero.
int64_t integer_power(int64_t base, int64_t exponent, bool is_signed);

}  // namespace fencil
