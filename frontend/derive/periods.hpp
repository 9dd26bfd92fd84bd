// Along a periodic axis, a position wraps around the bounds of the fields that it meets. A
// derivative may have lost those fields, so it has to wrap by itself.
#pragma once

#include "frontend/ir/extent.hpp"
#include "frontend/ir/program.hpp"

namespace fencil::derive {

/// The position along an axis, within one period.
Expr index_in_period(Module& m, AxisId axis, Extent period);

/// The period of the fields that meet in one segment's output, or in all outputs of a fold.
Extent period_in(Module& m, const Statement& statement, const Segment& segment,
                 const Output& output, AxisId axis);

/// The same statement, whose values wrap each position that they ask for.
Statement with_own_wraps(Module& m, Statement statement);

}  // namespace fencil::derive
