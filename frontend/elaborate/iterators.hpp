// Iterators: values whose moves are taken only when they are read.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

Value shift_iterator(const Module& module, const std::vector<Move>& moves, Value iterator);
Value lift(Context& context, const Value& stencil, Values iterators);
Value dereference(Context& context, Value iterator);
Value neighbors(Context& context, const Value& connectivity, const Value& iterator);
Value can_deref(Context& context, Value iterator);

}  // namespace fencil::elaboration
