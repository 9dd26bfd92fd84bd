// Arithmetic on values: type promotion, casts and choices. All of it maps over lists.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The type that the numbers promote to.
DType common_type(const Values& numbers);

/// A number as `to`, which must hold it with no cast written. `what` names the destination.
Expr convert(Context& context, const Value& number, DType to, std::string_view what);

/// The operation that `op` is on bools, as in NumPy: `+` is `or`, `*` is `and`.
Op on_bools(const Context& context, Op op);

Value apply_op(Context& context, Op op, Values operands);
/// With `wraps`, an integer that does not fit keeps its low bits.
Value cast_value(Context& context, Value value, DType to, bool wraps = false);

/// `op` is If or Select. Tuples are chosen component by component.
Value choose(Context& context, Op op, Value condition, Value a, Value b);

/// `region` is an index set, or a condition on indices.
Value concat_where(Context& context, Value region, Value inside, Value outside);

}  // namespace fencil::elaboration
