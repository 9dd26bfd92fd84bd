// Lets the kernels of a nest with a scan go through the levels a few at a time.
//
// A tile of such a nest has whole columns. With the horizontal contiguous, a kernel that ran down
// them would read a few bytes from each of a hundred streams, which memory serves slowly. In
// passes, it reads long runs of a few levels.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Sets Kernel::levels_per_pass where that helps, and makes each of those scans resume.
void divide_into_passes(Module& module, Nest& nest);

}  // namespace fencil
