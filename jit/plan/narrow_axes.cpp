#include "jit/plan/narrow_axes.hpp"

#include <algorithm>

namespace fencil {

AxisSet narrow_axes(const Module& module, std::span<const AxisId> loops, const Extents& extents,
                    int64_t limit) {
  constexpr int64_t kLeastGain = 4;
  const auto extent_of = [&](AxisId axis) {
    const Axis& declared = module.axes[axis];
    if (declared.kind == AxisKind::Slot)
      return int64_t{module.connectivities[declared.connectivity].width};
    return declared.kind == AxisKind::Cartesian && extents.contains(axis) ? extents.at(axis)
                                                                          : kUnbounded;
  };
  if (loops.empty() || extent_of(loops.back()) > limit) return {};
  const int64_t long_enough = std::max(kLeastGain * extent_of(loops.back()), limit + 1);
  AxisSet narrow;
  for (auto axis = loops.rbegin(); axis != loops.rend(); ++axis) {
    if (extent_of(*axis) >= long_enough) return narrow;
    narrow |= AxisSet::of(*axis);
  }
  return {};
}

void move_outward(const Module& module, std::vector<AxisId>& order, AxisSet loops, AxisSet narrow,
                  AxisSet moved) {
  const auto is_location = [&](AxisId axis) {
    return module.axes[axis].kind == AxisKind::Location;
  };
  const auto lanes = std::find_if(order.rbegin(), order.rend(),
                                  [&](AxisId axis) { return (loops - narrow).has(axis); });
  // All locations share one place in the order.
  const auto first =
      is_location(*lanes) ? std::ranges::find_if(order, is_location) : std::prev(lanes.base());
  auto place = first;
  for (auto axis = first; axis != order.end(); ++axis) {
    if (moved.has(*axis)) std::rotate(place++, axis, std::next(axis));
  }
}

}  // namespace fencil
