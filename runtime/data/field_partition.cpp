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
