// A fencil as text, after a pass of the compiler.
#pragma once

#include "runtime/service/module_state.hpp"
#include "runtime/tools/files/arguments.hpp"

namespace fencil {

/// The passes, and then "plan", "llvm" and "asm".
const std::vector<std::string>& printable_stages();

/// Collective. "plan" gives the stage graphs, and then their schedule for `workers` threads.
std::string print_after(const std::string& stage, const Fencil& fencil,
                        const std::vector<Field>& arguments, const CallOptions& options,
                        int workers);

/// Makes up the arguments that `values` leaves out, and a mesh if the module has none.
std::string print_after(const std::string& stage, ModuleState& module, const std::string& entry,
                        const Assignments& values, ValueOptions settings, const CallSettings& call);

}  // namespace fencil
