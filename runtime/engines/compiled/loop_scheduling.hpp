// Makes the schedule of one loop: the box of each stage, the tiles, the chunks of elements, the
// stages that are stored whole, and the buffers of the other stages, in that order.
#pragma once

#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// `environment` gives the tables and the bounds of scans. `overlaps_messages` says that messages
/// between ranks will be under way while the loop runs.
LoopSchedule schedule_loop(Environment& environment, const Nest& nest, LoopDomain domain,
                           const MachineModel& machine, bool overlaps_messages);

}  // namespace fencil
