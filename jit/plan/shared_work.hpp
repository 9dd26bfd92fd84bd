// Lets a kernel skip a costly function that several choices with different conditions need.
//
// A skip (see skips.hpp) tests one condition. So such a function gets a choice of its own, on the
// condition that any of its users needs it.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Rewrites the values that `kernel` stores.
void guard_shared_work(Module& module, Kernel& kernel);

}  // namespace fencil
