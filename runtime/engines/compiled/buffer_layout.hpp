// Sizes the buffers of a loop for its largest tile, and places them in a worker's memory.
//
// That memory starts with a copy of the kernels' arguments. Buffers that are needed at different
// times share their memory.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Whether kernel `k` is a scan of which only the last level is read. Each level can then overwrite
/// the one before.
bool keeps_last_level(const Module& module, const Nest& nest, int k);

/// For each buffer, how many of its rows a step of a rolling tile needs from the steps before.
/// Each kernel runs ahead of the tile by the far side of its halo, so a stage keeps only the rows
/// between its own and the last that a reader needs. That is often much less than its halo.
std::vector<int64_t> rows_to_keep(const Nest& nest, std::span<const KernelSchedule> kernels);

/// Sets KernelSchedule::buffers and LoopSchedule::worker_bytes. The loop's tiles, lists and stored
/// stages must have been chosen. Throws Error for a buffer that no memory could hold.
void lay_out_buffers(const Module& module, const Nest& nest, LoopSchedule& loop);

}  // namespace fencil
