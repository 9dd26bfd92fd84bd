// Blocks of statements: names, temporaries, `if`, loops, and calls of fencils. A called fencil's
// statements take the place of the call.
#pragma once

#include "frontend/elaborate/frame.hpp"

namespace fencil::elaboration {

/// Appends the statements to `body`. Their names stay in the frame.
void elaborate_block(Frame& frame, const syntax::File& file,
                     std::span<const syntax::Statement> statements, std::vector<Statement>& body);

}  // namespace fencil::elaboration
