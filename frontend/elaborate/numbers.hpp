// Arithmetic on values: type promotion, casts and choices. All of it maps over lists.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The type that the numbers promote to.
DType common_type(const Values& numbers);

/// Converts `number` to `to`, and refuses a conversion that needs an explicit cast. `what` names
/// the destination in the error.
Expr convert(Context& context, const Value& number, DType to, std::string_view what);

/// Returns the operation that `op` means on bools, as in NumPy: `+` is `or`, and `*` is `and`.
Op on_bools(const Context& context, Op op);

Value apply_op(Context& context, Op op, Values operands);
/// The builtin `clip`, of a value and its two limits.
Value clip(Context& context, Values operands);
/// The builtin `round`, of a value and optionally the number of decimals.
Value round_value(Context& context, Values operands);
/// An explicit cast. An integer that does not fit saturates, or with `wraps` keeps its low bits.
Value cast_value(Context& context, Value value, DType to, bool wraps = false);

/// Returns `a` where the condition holds and `b` elsewhere. `op` is If or Select. Tuples are chosen
/// component by component.
Value choose(Context& context, Op op, Value condition, Value a, Value b);

/// Returns `inside` within `region`, and `outside` elsewhere. `region` is an index set, or a
/// condition on indices.
Value concat_where(Context& context, Value region, Value inside, Value outside);

}  // namespace fencil::elaboration
