// The statements that compute: assignments, with-loops and folds.
#pragma once

#include "frontend/elaborate/frame.hpp"

namespace fencil::elaboration {

/// Returns the statement for `parsed`. What it assigns to temporaries with no memory goes into the
/// frame instead, so an assignment may come back with no segments.
Statement elaborate_assignment(Frame& frame, const syntax::Statement& parsed);

}  // namespace fencil::elaboration
