// Keeps the vector loop off an axis along which a segment has only an index or two.
//
// The vector loop usually runs along the axis with unit stride. On one level of fields whose levels
// are contiguous, most of its lanes would be idle. Gathering the lanes from the next axis that is
// long is quicker then.
#pragma once

#include "jit/plan/plan.hpp"

namespace fencil {

/// How many indices a segment has along each axis. An axis that is absent counts as long.
using Extents = std::map<AxisId, int64_t>;

/// The loops inside the one that should run in vectors, given `loops` with the outermost first.
/// There are none if the last loop has more than `limit` indices, or if no other is much longer.
AxisSet narrow_axes(const Module& module, std::span<const AxisId> loops, const Extents& extents,
                    int64_t limit);

/// Moves the axes of `moved`, which are among `narrow`, in front of the last of `loops` that is not
/// narrow. `order` has all axes, with the outermost first.
void move_outward(const Module& module, std::vector<AxisId>& order, AxisSet loops, AxisSet narrow,
                  AxisSet moved);

}  // namespace fencil
