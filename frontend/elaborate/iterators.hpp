// Iterators: values whose moves are taken only when they are read.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Returns `iterator` after `moves`. Any other value first becomes an iterator over itself.
Value shift_iterator(const Module& module, const std::vector<Move>& moves, Value iterator);
/// The builtin `lift`: an iterator over the results of `stencil`, or the plain result where moving
/// that result means the same.
Value lift(Context& context, const Value& stencil, Values iterators);
Value dereference(Context& context, Value iterator);
Value neighbors(Context& context, const Value& connectivity, const Value& iterator);
Value can_deref(Context& context, Value iterator);

}  // namespace fencil::elaboration
