#include "runtime/data/field_partition.hpp"

#include <algorithm>

namespace fencil {

int dimension_of(const std::vector<AxisId>& axes, AxisId axis) {
  return static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
}

std::vector<int> cuttable(const Module& module, const std::vector<AxisId>& axes) {
  if (const AxisId location = module.location(AxisSet::of(axes)); location != kNone)
    return {dimension_of(axes, location)};
  std::vector<int> dimensions;
  for (int d = 0; d < std::ssize(axes); ++d) {
    if (axes[d] != module.vertical && module.axes[axes[d]].kind == AxisKind::Cartesian)
      dimensions.push_back(d);
  }
  return dimensions;
}

bool is_on_mesh(const Module& module, const Topology& topology, const std::vector<AxisId>& axes) {
  const AxisId location = module.location(AxisSet::of(axes));
  return location != kNone && topology.count(module.axes[location].name);
}

std::optional<BoxPartition> slices_of_array(const Field& array, const std::vector<AxisId>& of_array,
                                            const std::vector<AxisId>& axes, const Box& bounds) {
  if (array.indices().empty()) return std::nullopt;
  const Partition& partition = array.distributed->partition();
  std::vector<Box> boxes(partition.slices.boxes.size(), bounds);
  for (int d = 0; d < std::ssize(array.dimensions); ++d) {
    if (!partition.cuts(d)) continue;
    const int along = dimension_of(axes, of_array[d]);
    if (along == std::ssize(axes)) return std::nullopt;
    for (size_t rank = 0; rank < boxes.size(); ++rank) {
      const Box& own = partition.slices.boxes[rank];
      if (own.empty() || own.start[d] > array.dimensions[d].lo)
        boxes[rank].start[along] = own.start[d];
      if (own.empty() || own.stop[d] < array.dimensions[d].hi)
        boxes[rank].stop[along] = own.empty() ? own.start[d] : own.stop[d];
    }
  }
  return BoxPartition{{}, std::move(boxes)};
}

std::optional<Partition> divide(const Module& module, const Topology& topology,
                                const std::vector<AxisId>& axes, const Box& indices) {
  const std::vector<int> dimensions = cuttable(module, axes);
  if (is_on_mesh(module, topology, axes)) {
    std::shared_ptr<const Owners> owners = topology.owners(module.axes[axes[dimensions[0]]].name);
    return owners ? std::optional(Partition{{}, std::move(owners), dimensions[0]}) : std::nullopt;
  }
  const std::optional<BoxPartition> slices = topology.distribution().cut(indices, dimensions);
  return slices ? std::optional(Partition{*slices}) : std::nullopt;
}

}  // namespace fencil
