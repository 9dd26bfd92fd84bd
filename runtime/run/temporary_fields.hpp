// The memory of a fencil's temporaries. It is laid out and divided among the ranks like the
// arguments, so that one loop can run over both.
#pragma once

#include "runtime/run/environment.hpp"

namespace fencil {

/// A temporary's indices, given its bounds along its Cartesian axes in the order of their ids.
Box temporary_indices(Environment& environment, FieldId id, const std::vector<Run>& bounds);

/// The indices that a temporary has before anything has run. One that is resized gets a few, so
/// that its strides show the order of its axes.
Box first_indices(Environment& environment, FieldId id);

Field allocate_temporary(Environment& environment, FieldId id, const Box& indices);

}  // namespace fencil
