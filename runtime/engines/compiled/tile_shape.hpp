// Chooses the tiles of a loop, so that values which are used twice stay in a core's cache and all
// workers have work.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// `kernels` need only their boxes. `cache_bytes` is the cache that one tile may fill.
TileShape choose_tile_shape(const Module& module, const Nest& nest,
                            std::span<const KernelSchedule> kernels, int workers,
                            int64_t cache_bytes);

}  // namespace fencil
