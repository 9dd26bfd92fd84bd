// Tells the planner what storing a value costs for the fields and the mesh at hand.
#pragma once

#include "runtime/engines/compiled/compiler.hpp"

namespace fencil {

/// Collective. Runs the pass of jit/plan/storing.hpp.
Program store_values(Program program, Environment& environment, const Tuning& tuning);

}  // namespace fencil
