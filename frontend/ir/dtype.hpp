// Element types, and NumPy 2's rules for mixing them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fencil {

enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float32,
  Float64
};

constexpr bool is_float(DType t) { return t >= DType::Float32; }
constexpr bool is_signed(DType t) { return t >= DType::Int8 && t <= DType::Int64; }
constexpr bool is_unsigned(DType t) { return t >= DType::UInt8 && t <= DType::UInt64; }
constexpr bool is_integer(DType t) { return is_signed(t) || is_unsigned(t); }

/// Calls `f` with a zero of the C++ type that stores `t`.
template <typename F>
constexpr decltype(auto) dispatch(DType t, F&& f) {
  switch (t) {
    case DType::Bool: return f(bool{});
    case DType::Int8: return f(int8_t{});
    case DType::Int16: return f(int16_t{});
    case DType::Int32: return f(int32_t{});
    case DType::Int64: return f(int64_t{});
    case DType::UInt8: return f(uint8_t{});
    case DType::UInt16: return f(uint16_t{});
    case DType::UInt32: return f(uint32_t{});
    case DType::UInt64: return f(uint64_t{});
    case DType::Float32: return f(float{});
    default: return f(double{});
  }
}

/// Bytes per element.
constexpr int size_of(DType t) {
  return dispatch(t, [](auto zero) { return static_cast<int>(sizeof(zero)); });
}

std::string_view name_of(DType t);
std::optional<DType> dtype_named(std::string_view name);

/// Returns the smallest type that holds both `a` and `b`, as `numpy.promote_types` does.
DType promote(DType a, DType b);

/// Whether `from` converts to `to` without an explicit cast.
inline bool widens_to(DType from, DType to) { return promote(from, to) == to; }

}  // namespace fencil
