// The range of an expression whose fields are read under guards. Such a field bounds only the side
// on which it is read. Expressions have no calls.
#pragma once

#include "frontend/ir/extent.hpp"

namespace fencil {

/// `a` where the condition holds and `b` elsewhere. Each comparison of an index with a scalar
/// becomes a Where, which the bounds check understands.
Expr split_by(Module& m, Expr condition, Expr a, Expr b);

/// The range of `roots` if every field that they read is under a guard: the smallest one around
/// what each branch has on its own side. Absent if no field has the axis.
Extent extent_of_branches(Module& module, std::span<const Expr> roots, AxisId axis);

/// Throws Error if a guard may choose a field at indices of `range` that the field lacks. It checks
/// nothing until the bounds of the fields are known.
void refuse_short_branches(Module& module, std::span<const Expr> roots, AxisId axis, Extent range);

}  // namespace fencil
