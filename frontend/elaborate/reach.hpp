// Where the moves of an expression succeed.
#pragma once

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// A bool that is false where an outermost move of `e` fails, or a Cartesian one within it leaves a
/// field. `e` has no calls.
Expr reachable(Module& module, Expr e);
/// The same for Cartesian moves alone.
Expr stays_inside(Module& module, Expr e);

}  // namespace fencil::elaboration
