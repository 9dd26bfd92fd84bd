// Pushes the moves of an expression down to its fields, where they become the indices of loads.
//
// Reads that the bounds check has vouched for are plain loads. All others get a mask, and never
// touch memory outside their field.
#pragma once

#include "jit/nest_builder.hpp"

namespace fencil {

/// Adds the kernel of a group of stages to the nest, after kernels for any scans that only it can
/// place.
void add_stage_kernel(NestBuilder& builder, int group);

/// The same for the kernel that computes the segment itself, over `axes`.
void add_root_kernel(NestBuilder& builder, const Segment& segment, AxisSet axes, bool is_fold);

}  // namespace fencil
