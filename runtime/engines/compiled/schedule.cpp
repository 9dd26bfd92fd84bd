#include "runtime/engines/compiled/schedule.hpp"

#include "runtime/data/memory.hpp"

namespace fencil {

MachineModel MachineModel::of(int workers, int64_t tile_cache) {
  const CacheSizes caches = CacheSizes::of(tile_cache);
  return {workers, caches.tile, caches.shared};
}

Box KernelSchedule::stored_bounds() const {
  Box bounds = box;
  bounds.start[box.rank - 1] &= -kVectorAlignment;
  return bounds;
}

Work KernelSchedule::stored_work() const {
  Work work{box};
  std::ranges::copy(stored_tile, work.tile.begin());
  return work;
}

Run LoopSchedule::rows() const {
  if (domain.positions_per_row == 0) return {work.bounds.start[0], work.bounds.stop[0]};
  const std::vector<int32_t>& positions = domain.split->rest;
  return {positions.front() / domain.positions_per_row,
          positions.back() / domain.positions_per_row + 1};
}

Run LoopSchedule::indices_in(Run rows) const {
  if (domain.positions_per_row > 0) {
    const auto first_of = [this](int64_t row) {
      const std::vector<int32_t>& positions = domain.split->rest;
      return std::ranges::lower_bound(positions, row * domain.positions_per_row) -
             positions.begin();
    };
    rows = {first_of(rows.start), first_of(rows.stop)};
  }
  return {std::max(rows.start, work.bounds.start[0]), std::min(rows.stop, work.bounds.stop[0])};
}

double count_positions(const Nest& nest, const LoopSchedule& loop, size_t k, AxisSet axes) {
  const Kernel& kernel = nest.kernels[k];
  const Box& computed = loop.kernels[k].box;
  if (computed.empty()) return 0;
  const LoopDomain& domain = loop.domain;
  const Box& box = domain.box;
  double product = 1;
  for (int d = 0; d < computed.rank; ++d) {
    const AxisId axis = kernel.loops[d];
    const int own = loop_index(nest.root(), axis);
    if (!axes.has(axis) || axis == domain.row) continue;
    int64_t count = computed.extent(d);
    if (axis == domain.column) {
      count = 0;
      const int rows = loop_index(nest.root(), domain.row);
      for (int64_t row = box.start[rows]; row < box.stop[rows]; ++row) {
        for (const auto& [start, stop] : domain.split->lattice.of(row)) count += stop - start;
      }
    } else if (axis == kernel.location && loop.lists) {
      count = loop.lists->starts[kernel.home].back() - loop.lists->starts[kernel.home].front();
    } else if (own != kNone && k + 1 == loop.kernels.size()) {
      const auto [lb, ub, step, width] = domain.set[own];
      count = Range{lb, box.stop[own], step, width}.count() -
              Range{lb, box.start[own], step, width}.count();
    } else if ((own != kNone || axis == kernel.location) && !nest.uncut.has(axis)) {
      count = box.extent(own != kNone ? own : loop_index(nest.root(), nest.root().location));
    }
    product *= static_cast<double>(count);
  }
  return product;
}

}  // namespace fencil
