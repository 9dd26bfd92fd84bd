// Prefetches for a kernel that goes through the contiguous columns of a mesh, element by element.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// Fetches what the kernel reads a few elements further on, also through tables.
void fetch_inputs_ahead(Module& m, const Nest& nest, Kernel& kernel);

/// Fetches the lines of an output that get ordinary stores. If the output is streamed, those are
/// the lines in which its columns begin and end, which would hold up the streaming stores.
void fetch_output_ahead(Module& m, Nest& nest, int output, Halo levels, int64_t line_bytes);

/// Whether these functions apply to the kernel.
inline bool walks_columns(const Kernel& kernel) {
  return kernel.location != kNone && kernel.vector_axis != kernel.location;
}

}  // namespace fencil
