// A sum into bins has no bounds along the bins, but the field behind it needs some. It gets the
// range in which the program reads it. Where that depends on data or on scalars, it gets the range
// in which terms land, and is read under a guard.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Completes the Resize statement of each such field in a finished program, or removes it if the
/// bounds are fixed.
void find_bin_ranges(Context& context, Program& program);

}  // namespace fencil::elaboration
