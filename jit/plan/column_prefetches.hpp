// Prefetches for a kernel that goes through contiguous columns, one after the other.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Fetches what the kernel reads a few elements further on, also through tables.
void fetch_inputs_ahead(Module& m, const Nest& nest, Kernel& kernel);

/// The same, and for the outputs too, if a kernel runs across columns and needs only a level or
/// two. Each lane then has a line of its own. Sets Kernel::lines_per_lane.
void fetch_lanes_ahead(Module& m, const Nest& nest, Kernel& kernel, int64_t line_bytes);

/// Fetches the lines of an output that get ordinary stores. If the output is streamed, those are
/// the lines in which its columns begin and end, which would hold up the streaming stores.
void fetch_output_ahead(Module& m, Nest& nest, int output, Halo levels, int64_t line_bytes);

/// Whether the kernel's vectors run along the columns.
inline bool walks_columns(const Kernel& kernel) {
  return kernel.location != kNone && kernel.vector_axis != kernel.location;
}

}  // namespace fencil
