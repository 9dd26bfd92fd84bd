// Works on the buffers in a worker's memory, where buffer_layout.hpp has placed them.
//
// `memory` starts with the worker's copy of the kernels' arguments.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Writes the strides and ring masks of a kernel's buffers into `arguments`.
void bind_buffers(const Nest& nest, const KernelSchedule& kernel, std::span<int64_t> arguments);

/// Sets the origins of a kernel's buffers so that the buffers cover `box`.
void place_buffers(const Nest& nest, const KernelSchedule& kernel, const Box& box,
                   std::byte* memory);

/// Fills the transposed copies of what a kernel has just computed on `box`.
void transpose_buffers(const Nest& nest, const KernelSchedule& kernel, const Box& box,
                       std::byte* memory);

/// Kernels take addresses as argument words.
inline std::byte* as_pointer(uint64_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace fencil
