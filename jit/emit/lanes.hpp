// Chooses the length of a kernel's vectors, which may take more than one register each.
#pragma once

#include "jit/emit/target.hpp"
#include "jit/plan/plan.hpp"

namespace fencil {

unsigned lanes_for(const Module& module, const Nest& nest, const Kernel& kernel,
                   const TargetTraits& traits);

}  // namespace fencil
