// Finds the conditions of a kernel that single out the ends of its columns.
//
// A model has other formulas on its top and bottom levels, and guards the reads that would leave a
// column there. All the vectors in between take the same side of those conditions. So the emitter
// can give them a loop body of their own, which has neither the conditions nor the other sides.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Sets Kernel::settled and Kernel::inner in `nest`, which is the stage graph of `segment`.
void find_row_ends(const Module& module, const Segment& segment, Nest& nest);

}  // namespace fencil
