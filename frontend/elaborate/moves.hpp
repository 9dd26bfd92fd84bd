// Reading a value somewhere else.
#pragma once

#include <optional>

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Returns the move for a term such as `K + 1` or `K - n - 1`, or nothing if the operation does not
/// add an offset to an axis or a shift.
std::optional<Value> index_arithmetic(Context& context, Op op, const Values& operands);

/// Reads `value` at the end of the moves, taken in order. A move through a connectivity that has no
/// slot makes a list. `text` is how the user wrote the value, or empty.
Value read_after(Context& context, const std::vector<Move>& moves, Value value,
                 std::string_view text = {});

/// Returns the moves that the arguments of `shift` stand for. The arguments are moves, and pairs of
/// an axis or a connectivity with a number.
std::vector<Move> moves_from(Context& context, const Values& arguments);

/// The builtin `let_here`, which calls `body` with `value` as it is at the current position. Moves
/// within `body` do not move the value.
Value let_here(Context& context, Value value, const Value& body);

}  // namespace fencil::elaboration
