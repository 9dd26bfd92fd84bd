// Loops at one position.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The builtin `iterate(f, done, most)`: a function of the start value.
Value make_iterate(Context& context, const Values& settings);

}  // namespace fencil::elaboration
