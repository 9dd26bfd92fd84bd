// Refuses reads that are certain to leave their field. Kernels rely on this check, and load without
// a mask wherever it applies.
#pragma once

#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// Throws Error, naming the field, the range that it has and the range needed.
void check_bounds(Environment& environment, const Statement& statement,
                  std::span<const ResolvedSet> resolved_sets);

}  // namespace fencil
