// Finds the names that a term takes from outside itself.
#pragma once

#include "frontend/text/syntax.hpp"

namespace fencil {

/// Returns the names that a term uses and does not bind, each with the span of its first use.
std::vector<syntax::Name> free_names(const syntax::Term& term);

}  // namespace fencil
