// Fields that a fencil has for itself: temporaries with memory, and the results of reductions.
#pragma once

#include "frontend/ir/extent.hpp"
#include "frontend/ir/program.hpp"

namespace fencil {

/// Whether a uniform expression follows from the bounds of the parameters alone.
bool is_fixed(const Module& module, Expr e);

/// The value of a fixed expression, if the bounds that it depends on are known.
std::optional<int64_t> known_value(Module& module, Expr e);

/// Gives a temporary its bounds along its Cartesian axes. Returns the statement that sets them, if
/// they depend on scalars or `bounds` lacks an axis.
std::optional<Statement> set_bounds(Module& module, FieldId field, std::vector<AxisRange> bounds);

AxisRange dense_range(Module& module, AxisId axis, Extent extent);

/// Puts axes in the order that a parameter has them in. With no such parameter, the order is the
/// location, the slots, the other Cartesian axes, and the vertical.
std::vector<AxisId> in_usual_order(const Module& module, AxisSet axes);

}  // namespace fencil
