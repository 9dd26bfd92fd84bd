// From a value to the type of a parameter that could hold it.
#pragma once

#include "frontend/elaborate/context.hpp"
#include "frontend/elaborate/elaborate.hpp"

namespace fencil::elaboration {

/// Fills in every member of `result` except `program`. `value` must have no calls.
void find_type(Context& context, const Value& value, TermType& result);

}  // namespace fencil::elaboration
