// Sums, minima and maxima along axes and into bins.
//
// A reduction along the vertical alone is the last value of a scan. Any other is a field of the
// fencil's own, which a Fold fills before the first statement that names the reduction.
#pragma once

#include "frontend/elaborate/context.hpp"

namespace fencil::elaboration {

/// The builtins `sum`, `min_over` and `max_over`, for which `op` is Add, Min or Max. The arguments
/// are a value, and then axes, index sets and bins. With only a value, that value is a list.
Value reduce_along(Context& context, Op op, Values arguments);

/// Returns a segment of a fold, with the term and the index of each bin as its outputs.
Segment fold_segment(Module& module, std::vector<AxisRange> set, std::span<const Expr> values);

/// Refuses a fold's segment whose axes no loop can run over.
void check_fold_axes(const Module& module, const Segment& segment);

/// Turns `u <- u + c * sum(e, S, I = i)` into a fold that starts from `u`, and so touches only the
/// elements that get a term. Any other statement stays as it is.
void add_bins_in_place(Context& context, const std::map<FieldId, int>& versions,
                       Statement& statement);

}  // namespace fencil::elaboration
