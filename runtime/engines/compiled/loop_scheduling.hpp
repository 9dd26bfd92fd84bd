// Makes the schedule of one loop: the box of each stage, the tiles, the chunks of elements, the
// stages that are stored whole, and the buffers of the other stages, in that order.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"

namespace fencil {

/// `overlaps_messages` says that messages
/// between ranks will be under way while the loop runs.
LoopSchedule schedule_loop(SchedulingContext& context, LoopDomain domain, bool overlaps_messages);

}  // namespace fencil
