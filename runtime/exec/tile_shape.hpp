// Chooses the tiles of a nest, so that what is used twice stays in a core's cache and all workers
// have work.
#pragma once

#include "jit/plan.hpp"
#include "scheduler/scheduler.hpp"

namespace fencil {

struct TileShape {
  /// By loop of the last kernel.
  std::array<int64_t, kMaxRank> extents{};
  /// How far a tile advances at a time along the rolled axis.
  int64_t rows_per_step = 1;
};

/// `boxes` are those of the kernels for the whole set; `cache_bytes` is what a tile may keep.
TileShape choose_tile_shape(const Module& module, const Nest& nest, std::span<const Box> boxes,
                            int workers, int64_t cache_bytes);

}  // namespace fencil
