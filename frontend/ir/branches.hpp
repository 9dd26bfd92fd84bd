// The range of an expression whose fields are read under guards. A guarded field bounds only the
// side on which it is read. The expressions given to these functions must have no calls.
#pragma once

#include "frontend/ir/extent.hpp"

namespace fencil {

/// Returns an expression that is `a` where the condition holds and `b` elsewhere. Each comparison
/// of an index with a scalar becomes a Where, which the bounds check understands.
Expr split_by(Module& m, Expr condition, Expr a, Expr b);

/// The indices along one axis, inside or outside of which a choice takes one of its sides.
struct BranchRegion {
  AxisId axis = kNone;
  Extent extent;
  bool is_inside = true;
};

/// Returns nothing unless `choice` selects its guarded operand `i` by comparing an index.
std::optional<BranchRegion> region_of_branch(Module& m, Expr choice, size_t i);

/// Returns the range of `roots` when all of their fields are guarded: the smallest range that
/// covers what each branch has on its own side. The result is absent if no field has the axis.
Extent extent_of_branches(Module& module, std::span<const Expr> roots, AxisId axis);

/// Returns the bounds along a periodic axis of the fields that meet in `roots`, guarded or not. The
/// result is absent if no field has the axis.
Extent period_of(Module& module, std::span<const Expr> roots, AxisId axis);

/// Throws Error if a guard may choose a field at indices of `range` that the field lacks. Nothing
/// is checked until the bounds of the fields are known.
void refuse_short_branches(Module& module, std::span<const Expr> roots, AxisId axis, Extent range);

}  // namespace fencil
