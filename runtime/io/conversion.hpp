// Changes the element type of an array, provided that no value changes.
#pragma once

#include <functional>
#include <variant>

#include "frontend/ir/scalar.hpp"
#include "runtime/io/array.hpp"

namespace fencil {

/// Returns the array in the type `to`, or else the first element that `to` cannot hold. The array
/// must hold integers, or `to` must be wider. If `to` is a floating-point type, the elements that
/// `is_missing` accepts become NaN.
std::variant<Array, Scalar> converted_exactly(
    const Array& array, DType to, const std::function<bool(long double)>& is_missing = {});

}  // namespace fencil
