// Where the moves of an expression succeed.
#pragma once

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// A bool that is false where an outermost move of `e` fails, or a Cartesian one within it leaves a
/// field. `e` has no calls, and has been shifted along the axes `moved`, if only by 0.
Expr reachable(Module& module, Expr e, AxisSet moved);

}  // namespace fencil::elaboration
