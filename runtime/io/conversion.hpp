// Changes the element type of an array, provided that no value changes.
#pragma once

#include <functional>
#include <variant>

#include "frontend/ir/scalar.hpp"
#include "runtime/io/array.hpp"

namespace fencil {

/// The array in the type `to`, or else its first element that this type cannot hold. Its elements
/// are integers, or `to` is wider. Those that `is_missing` accepts become NaN in a floating-point
/// type.
std::variant<Array, Scalar> converted_exactly(
    const Array& array, DType to, const std::function<bool(long double)>& is_missing = {});

}  // namespace fencil
