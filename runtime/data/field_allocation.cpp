#include "runtime/data/field_allocation.hpp"

#include <algorithm>
#include <numeric>

namespace fencil {

std::vector<int> storage_order(const Module& module, const std::vector<AxisId>& axes,
                               const Box& indices, Contiguous contiguous) {
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int d) {
    const bool inner = contiguous == Contiguous::Vertical && indices.extent(d) >= kFewLevels;
    if (axes[d] == module.vertical) return std::pair(inner ? 3 : 1, d);
    return std::pair(module.axes[axes[d]].kind == AxisKind::Slot ? 0 : 2, d);
  });
  return order;
}

Field allocate_field(const Module& module, const Topology& topology, FieldId field,
                     const Box& indices, const std::vector<int>& order,
                     std::optional<Partition> partition) {
  Field shape;
  for (int d = 0; d < indices.rank; ++d) {
    const std::string& name = module.axes[module.fields[field].axes[d]].name;
    std::shared_ptr<const Numbering> numbering = topology.numbering(name);
    expect(!numbering || numbering->count() == indices.extent(d), "a field covers its location");
    shape.dimensions.push_back({name, indices.start[d],
                                numbering ? numbering->storage_size() : indices.stop[d], 0,
                                std::move(numbering)});
  }
  std::shared_ptr<SliceAndGhosts> distributed;
  if (partition) {
    distributed =
        std::make_shared<SliceAndGhosts>(*std::move(partition), topology.ranks()->rank(),
                                         topology.ranks()->size(), shape.indices(), shape.bounds());
  }
  return Field::allocate(module.fields[field].dtype, shape.dimensions, order,
                         std::move(distributed));
}

}  // namespace fencil
