// Keeps an Iterate away from the positions that do not need it.
//
// A lane computes each side of a choice that any lane takes, and a stage covers a whole box. That
// is harmless for any other value. But a loop may never be done on values that the program has
// guarded against.
#pragma once

#include "frontend/ir/module.hpp"

namespace fencil {

/// A loop of up to so many rounds may run in vain, and need not be interruptible.
inline constexpr int64_t kFewRounds = 4096;

/// Whether `e` is an Iterate that may make more than kFewRounds rounds.
bool is_open_ended(Expr e);

/// Gives each Iterate of a kernel's `roots` no rounds where the choices around it discard its
/// result.
void confine_iterations(Module& module, std::span<Expr> roots);

}  // namespace fencil
