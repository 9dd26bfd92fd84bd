// Builds the conditions behind `can_deref`, which say where the moves of an expression succeed.
#pragma once

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// Returns a bool expression that is false where an outermost move of `e` fails, or where an inner
/// Cartesian move leaves a field. `e` must have no calls.
Expr reachable(Module& module, Expr e);
/// Like reachable(), but only Cartesian moves are tested.
Expr stays_inside(Module& module, Expr e);

}  // namespace fencil::elaboration
