// In `r <- r - a * p; norm <- sum(r * r, Cell);`, the assignment *carries* the fold: its kernel
// also computes the fold's terms, while their operands are in registers.
//
// The fold stays a statement with kernels of its own. It runs those unless both statements turn out
// to cover the same points, so carrying changes no result, check or message between ranks.
#pragma once

#include "frontend/passes/passes.hpp"
#include "runtime/run/resolved_sets.hpp"

namespace fencil {

/// Whether `assignment` may compute the terms of `next`, which is the statement right after it.
/// That must be safe even if `next` is never prepared.
bool can_carry(Environment& environment, const Statement& assignment, const Statement& next,
               const ShapeOf& shape_of);

/// The assignment's segment, with the terms of the fold's segment as further outputs. Both segments
/// are colorized, or neither is.
Segment with_terms(Module& module, Segment assignment, const Segment& fold);

/// Whether the terms that an assignment computes on its sets are just those that the fold needs.
bool covers_terms(std::span<const ResolvedSet> assignment, std::span<const ResolvedSet> fold);

}  // namespace fencil
