// Reading a value somewhere else.
#pragma once

#include <optional>

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// `K + 1`, `K - n - 1`: nothing unless an operand is an axis or a shift.
std::optional<Value> index_arithmetic(Context& context, Op op, const Values& operands);

/// Reads `value` at the end of the moves, taken in order. A move through a connectivity that has no
/// slot makes a list. `text` is how the user wrote the value, or empty.
Value read_after(Context& context, const std::vector<Move>& moves, Value value,
                 std::string_view text = {});

/// The arguments of `shift`: moves, and pairs of an axis or a connectivity with a number.
std::vector<Move> moves_from(Context& context, const Values& arguments);

/// Evaluates `body` with a value that moves do not move.
Value let_here(Context& context, Value value, const Value& body);

}  // namespace fencil::elaboration
