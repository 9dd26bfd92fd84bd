// The derivative of each pointwise operation, which both modes share.
//
// A *change* is a tangent or a cotangent, and a null change is zero. A change of zero never meets a
// slope, since that may be infinite or missing in a branch that is not taken. So every read of the
// fencil's own values stands under a guard, and may lie outside its field.
#pragma once

#include <functional>

#include "frontend/ir/extent.hpp"

namespace fencil::derive {

/// Turns a part of the fencil into its value at the position at which a change is computed.
using View = std::function<Expr(Expr)>;

Expr constant(Module& m, DType dtype, double value);
Expr zero_like(Module& m, Expr e);
Expr is_nonzero(Module& m, Expr change);
Expr plus(Module& m, Expr a, Expr b);
Expr scaled(Module& m, Expr change, Expr slope);
/// The change where the condition holds, and zero elsewhere.
Expr only_if(Module& m, Expr condition, Expr change);

/// The change times the slope of the pointwise `e` in its operand `i`. The change has the type of
/// `e`, which is no Cast.
Expr times_slope(Module& m, Expr e, size_t i, Expr change, const View& view);

/// The terms and the levels of a reduction along the vertical.
struct ColumnReduction {
  Op op = Op::Add;
  Expr term = nullptr;
  Extent levels;
};
/// Returns nothing unless `e` is such a reduction.
std::optional<ColumnReduction> as_column_reduction(Module& m, Expr e);

/// If `e` is the least or the greatest of several terms, returns the mean of the terms that equal
/// it. That has the derivative which JAX gives. Otherwise the result is null.
Expr as_mean_of_ties(Module& m, Expr e);

}  // namespace fencil::derive
