// Vertical recurrences.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The builtin that stands for the levels at which a scan is read.
inline constexpr const char* kInferred = "inferred";

/// The builtin `scan(f, forward, init[, range])`: a function of the scan's arguments.
Value make_scan(Context& context, const Values& settings);

}  // namespace fencil::elaboration
