// Fits a stage graph to the caches of a CPU: adds software prefetches, and marks the outputs that
// get streaming stores. No hint changes a result.
//
// The hardware fetches ahead only within the running kernel, and only along rows. Without software
// prefetches, memory would be idle while a kernel works on its buffers.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

struct MemoryHints {
  bool prefetch = true;
  /// Whether to prefetch lanes that lie apart, because the segment has turned out to be narrow.
  bool prefetches_lanes = false;
  /// Whether the program's fields overflow even the last-level cache.
  bool from_memory = false;
  /// The size of a cache line.
  int64_t line_bytes = 64;
  /// If a vector is shorter than a line, streaming is slow in a short row that starts or ends
  /// inside a line.
  int64_t vector_bytes = 64;
  /// Whether an output that the nest does not read is worth writing around the caches.
  std::function<bool(FieldId)> streams;
  /// Whether two of the fields may share memory.
  bool has_aliases = false;
};

/// `nest` is the stage graph of `segment`. Sets Kernel::prefetches, Kernel::ahead,
/// Kernel::has_long_rows, Kernel::is_repeatable, Buffer::is_short and Buffer::streams.
void add_memory_hints(Module& module, const Segment& segment, Nest& nest, const MemoryHints& hints);

}  // namespace fencil
