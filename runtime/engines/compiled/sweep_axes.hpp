// Answers the same questions for both kinds of axis along which a time block can be cut: a
// Cartesian axis, and the rows or the columns of a lattice.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"

namespace fencil {

bool is_lattice_axis(const SchedulingContext& context, AxisId axis);

/// The field's own axis that a cut along `axis` divides, or kNone if the field cannot be cut so.
AxisId axis_cut_by(SchedulingContext& context, FieldId field, AxisId axis);

/// The indices of a field that can be cut along `axis`.
Run indices_along(SchedulingContext& context, FieldId field, AxisId axis);

/// The nest that computes the bulk of a segment.
const Nest& main_nest(const SchedulingContext& context, const Segment& segment);

/// Whether any part of the statement can be computed by itself, if the part is a run along `axis`.
bool may_cut_along(const SchedulingContext& context, const Statement& statement, AxisId axis);

/// How far along `axis` the statement reads `field` from the indices `computed`. On a lattice this
/// leaves out the reads of the seams, and the rows get the distance along either axis, because the
/// lag along the rows is also the width of the band around the seams.
int64_t distance_along(SchedulingContext& context, const Statement& statement, FieldId field,
                       AxisId axis, Run computed);

}  // namespace fencil
