// Vertical recurrences.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The builtin `scan(f, forward, init[, range])`: a function of the scan's arguments.
Value make_scan(Context& context, const Values& settings);

}  // namespace fencil::elaboration
