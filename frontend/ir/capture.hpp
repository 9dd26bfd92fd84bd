// Turns the fields that a function's body names into parameters of the function.
#pragma once

#include "frontend/ir/program.hpp"

namespace fencil {

/// Makes a call of a new function that computes `e`, with a parameter for each field that `e`
/// reads. The fields that describe the mesh are left in place, for colorize to recognize.
Expr outline(Module& module, const std::string& name, Expr e);

/// Passes to each function the fields that its body still names, as the text form requires.
Program close_functions(Program program);

}  // namespace fencil
