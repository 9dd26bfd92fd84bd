// The third place for an intermediate, after registers and tile buffers: whole, in memory.
//
// Tiles compute a stage again in each other's halos, and again for each tile along an axis that the
// stage lacks. Where that costs more than a trip through memory, the stage is computed once, before
// the tiles.
#pragma once

#include "runtime/exec/tile_shape.hpp"

namespace fencil {

/// By kernel. A stage is stored only if those that it reads are.
std::vector<bool> choose_stored_stages(const Nest& nest, std::span<const Box> boxes,
                                       const TileShape& shape);

}  // namespace fencil
