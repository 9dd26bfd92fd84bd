// The state of a `scan` or an `iterate`: a number or a tuple, widened to the type that the function
// of the loop returns.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Returns `shape` with its n-th number replaced by `leaf(n)`.
Value with_leaves(const Value& shape, const std::function<Value(int)>& leaf);

struct LoopState {
  int variable = kNone;
  /// The state as the function sees it. Its numbers are the components of the variable.
  Value value;
  std::vector<Expr> starts;
  std::vector<Expr> nexts;

  /// Returns the state that `loop` gives, which is a Scan or an Iterate of this state.
  Value result_of(Module& module, Expr loop) const;
};

/// `step` gives the next state. `what` names the loop in errors, as in "the scan".
LoopState find_loop_state(Context& context, std::string_view what, const Value& start,
                          const std::function<Value(Value)>& step);

}  // namespace fencil::elaboration
