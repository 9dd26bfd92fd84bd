// A reduction is computed only where the program reads it.
//
// A sum into bins has no bounds along the bins, but the field behind it needs some. It gets the
// range in which the program reads it. Where that depends on data or on scalars, it gets the range
// in which terms land, and is read under a guard.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// Narrows the folds of a finished program. Completes the Resize statement of each sum into bins,
/// or removes it if the bounds are fixed.
void find_reduction_ranges(Context& context, Program& program);

}  // namespace fencil::elaboration
