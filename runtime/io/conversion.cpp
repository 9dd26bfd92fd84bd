#include "runtime/io/conversion.hpp"

#include <limits>

namespace fencil {
namespace {

/// Returns a scalar's exact value. Casting there and back would not show that -1 has become the
/// largest unsigned number.
long double exact_value(Scalar scalar) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  return dispatch(scalar.dtype, [&]<typename T>(T) -> long double { return scalar.as<T>(); });
}

}  // namespace

std::variant<Array, Scalar> converted_exactly(const Array& array, DType to,
                                              const std::function<bool(long double)>& is_missing) {
  Array result = Array::zeros(to, array.shape);
  result.dimensions = array.dimensions;
  for (int64_t n = 0, count = array.size(); n < count; ++n) {
    Scalar before = Scalar::load(array.dtype, &array.bytes[n * size_of(array.dtype)]);
    if (is_missing && is_float(to) && is_missing(exact_value(before)))
      before = Scalar::of(to, std::numeric_limits<double>::quiet_NaN());
    const Scalar after = cast(before, to);
    if (is_integer(before.dtype) && exact_value(after) != exact_value(before)) return before;
    after.store(&result.bytes[n * size_of(to)]);
  }
  return result;
}

}  // namespace fencil
