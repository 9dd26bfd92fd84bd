// Prefetches for a kernel that goes through contiguous columns, one after the other.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Fetches what the kernel reads a few elements further on, also through tables.
void fetch_inputs_ahead(Module& m, const Nest& nest, Kernel& kernel);

/// The same, and for the outputs too, if a kernel runs across columns and needs only a level or
/// two. Each lane then has a line of its own. Sets Kernel::lines_per_lane.
void fetch_lanes_ahead(Module& m, const Nest& nest, Kernel& kernel, int64_t line_bytes);

/// Fetches the columns of an output that is not streamed.
void fetch_output_ahead(Module& m, Nest& nest, int output);
/// Fetches the lines with these levels of a streamed output. They get ordinary stores, which would
/// hold up the streaming ones.
void fetch_ends_ahead(Module& m, Nest& nest, int output, std::span<const int64_t> levels);

/// Whether the kernel's vectors run along the columns.
inline bool walks_columns(const Kernel& kernel) {
  return kernel.location != kNone && kernel.vector_axis != kernel.location;
}

}  // namespace fencil
