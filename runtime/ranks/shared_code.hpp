// One rank generates machine code for all that have the same kind of CPU.
#pragma once

#include "runtime/exec/compiler.hpp"

namespace fencil {

/// Collective. `generate` is called on the first of the ranks whose code would be the same.
std::vector<std::string> share_objects(Communicator& ranks, const Compilation& compilation,
                                       const std::function<std::vector<std::string>()>& generate);

}  // namespace fencil
