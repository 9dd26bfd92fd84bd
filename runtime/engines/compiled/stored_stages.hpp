// Chooses the stages that are stored whole in memory, and not buffered tile by tile.
//
// Neighboring tiles overlap, so they compute some values of a stage twice. If a stage lacks an
// axis, every tile along that axis computes the same values. Where this waste costs more than a
// trip through memory, the stage is computed once, before the tiles.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// Turns some Buffered kernels of `loop` into Stored ones. The loop's tiles must have been chosen.
/// A stage is stored only if all the stages that it reads are stored.
void choose_stored_stages(const Nest& nest, LoopSchedule& loop);

}  // namespace fencil
