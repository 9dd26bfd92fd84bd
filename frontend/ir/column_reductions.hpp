// A reduction along the vertical alone is the last value of a scan.
#pragma once

#include "frontend/ir/extent.hpp"

namespace fencil {

/// The reduction of `term` over levels that are not empty.
Expr last_of_column(Module& m, Op op, Expr term, Extent levels);
/// The same for any levels.
Expr reduce_column(Module& m, Op op, Expr term, Extent levels);

}  // namespace fencil
