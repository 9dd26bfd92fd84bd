#include "frontend/ir/dtype.hpp"

#include <array>
#include <utility>

namespace fencil {
namespace {

constexpr std::array<std::string_view, 11> kNames = {"bool",   "int8",    "int16",  "int32",
                                                     "int64",  "uint8",   "uint16", "uint32",
                                                     "uint64", "float32", "float64"};

}  // namespace

std::string_view name_of(DType t) { return kNames[static_cast<size_t>(t)]; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

DType promote(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == DType::Bool || b == DType::Float64) return b;
  if (b == DType::Float32) return size_of(a) <= 2 ? b : DType::Float64;
  if (is_signed(a) == is_signed(b)) return b;
  if (size_of(a) > size_of(b)) return a;
  switch (b) {
    case DType::UInt8: return DType::Int16;
    case DType::UInt16: return DType::Int32;
    case DType::UInt32: return DType::Int64;
    default: return DType::Float64;
  }
}

}  // namespace fencil
