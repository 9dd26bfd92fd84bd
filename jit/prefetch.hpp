// Adds the software prefetches to a nest. The hardware fetches ahead only within the kernel that is
// running, and only along rows, so without them memory would idle while a kernel works on its
// buffers.
#pragma once

#include "jit/plan.hpp"

namespace fencil {

/// `of_kernel` says where each kernel is computed around a tile.
void add_prefetches(Module& module, Nest& nest, std::span<const Halos> of_kernel);

/// For an output that is neither read nor streamed, whose stores would wait for their lines.
void add_output_prefetch(const Module& module, Nest& nest, int output);

}  // namespace fencil
