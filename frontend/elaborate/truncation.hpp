// Warns of a division such as `4 / 3` that drops its remainder and then goes into float arithmetic.
// The quotient carries a mark, Value::truncated, for as long as it is made of literals alone.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Whether `term` divides integer literals and drops a remainder. `operands` are its children's
/// values.
bool drops_remainder(const syntax::Term& term, const Values& operands);

/// Gives `result` the mark of one of its operands. An operation that rounds on purpose passes none
/// on.
Value with_truncation(Value result, Op op, const Values& operands);

/// Adds the warning, if `number` has the mark and is about to be converted to a float.
void warn_of_truncation(Context& context, const Value& number, DType to);

}  // namespace fencil::elaboration
