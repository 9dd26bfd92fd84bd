// Pushes the moves of an expression down to its fields, where they become the indices of loads.
//
// Reads that the bounds check has vouched for are plain loads. All others get a mask, and never
// touch memory outside their field.
#pragma once

#include "jit/plan/nest_builder.hpp"

namespace fencil {

/// Adds the kernel of a group of stages to the nest. A scan that the group reads at a column which
/// depends on data gets a kernel of its own before it.
void add_stage_kernel(NestBuilder& builder, int group);

/// Adds the last kernel, which computes the segment itself over `axes`, in the same way.
void add_root_kernel(NestBuilder& builder, const Segment& segment, AxisSet axes);

}  // namespace fencil
