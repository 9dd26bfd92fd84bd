// Calls that name their arguments, as in `step(u, dt = 0.1)`.
#pragma once

#include <span>

#include "frontend/text/syntax.hpp"

namespace fencil::session {

/// Returns an argument for each parameter, and then any that are too many. One that is left out is
/// the parameter's own name, which this adds to `terms`. Throws Error.
std::vector<const syntax::Term*> in_declared_order(const syntax::Name& callee,
                                                   std::span<const syntax::Parameter> parameters,
                                                   std::span<const syntax::Term* const> given,
                                                   std::deque<syntax::Term>& terms);

}  // namespace fencil::session
