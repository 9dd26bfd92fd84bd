#include "runtime/engines/compiled/loop_scheduling.hpp"

#include <algorithm>

#include "runtime/engines/compiled/buffer_layout.hpp"
#include "runtime/engines/compiled/column_sums.hpp"
#include "runtime/engines/compiled/element_lists.hpp"
#include "runtime/engines/compiled/plain_copies.hpp"
#include "runtime/engines/compiled/stored_stages.hpp"
#include "runtime/engines/compiled/tile_shape.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

constexpr int64_t kRowsAheadWithStep = 8;
constexpr int64_t kPointsAhead = 192;

/// The part of `stage` that `reader` needs in order to compute `box`.
Box box_read(const Kernel& stage, const Kernel& reader, const Box& box, const Halos& halos) {
  Box read{static_cast<int>(stage.loops.size())};
  for (int d = 0; d < read.rank; ++d) {
    // The lists give the range along a location, and a scan has a range of its own.
    const bool follows =
        stage.loops[d] != stage.location && !(stage.is_scan() && d + 1 == read.rank);
    const int own = loop_index(reader, stage.loops[d]);
    read.start[d] = follows ? box.start[own] + halos.at(stage.loops[d]).least : 0;
    read.stop[d] = follows ? box.stop[own] + halos.at(stage.loops[d]).most : 1;
  }
  return read;
}

/// `box` is what the kernel computes, and `whole` is what the last kernel computes.
std::vector<KernelSchedule::Follow> follows_of(const Nest& nest, const Kernel& kernel,
                                               const Box& box, const Box& whole) {
  std::vector<KernelSchedule::Follow> follows(box.rank);
  for (int d = 0; d < box.rank; ++d) {
    const bool is_location = kernel.loops[d] == kernel.location;
    const AxisId axis = is_location ? nest.root().location : kernel.loops[d];
    const int along = nest.uncut.has(axis) ? kNone : loop_index(nest.root(), axis);
    follows[d].dimension = along;
    if (along != kNone && !is_location)
      follows[d].halo = {box.start[d] - whole.start[along], box.stop[d] - whole.stop[along]};
  }
  return follows;
}

/// Follows the reads back from the last kernel. Every stage that is needed starts as Buffered.
std::vector<KernelSchedule> find_boxes(Environment& environment, const Nest& nest,
                                       const Box& whole) {
  std::vector<KernelSchedule> kernels(nest.kernels.size());
  std::vector<std::optional<Box>> needed(kernels.size());
  needed.back() = whole;
  for (size_t k = kernels.size(); k-- > 0;) {
    const Kernel& kernel = nest.kernels[k];
    if (!needed[k]) continue;
    Box& box = kernels[k].box = *needed[k];
    if (kernel.is_scan()) {
      box.start[box.rank - 1] =
          std::clamp(evaluate(environment, kernel.lb).bits, -Range::kLimit, Range::kLimit);
      box.stop[box.rank - 1] =
          std::clamp(evaluate(environment, kernel.ub).bits, -Range::kLimit, Range::kLimit);
    }
    if (box.empty()) continue;
    kernels[k].kind = KernelSchedule::Kind::Buffered;
    kernels[k].follows = follows_of(nest, kernel, box, whole);
    for (const auto& [buffer, halos] : kernel.reads) {
      const int producer = nest.buffers[buffer].producer;
      if (producer == kNone) continue;
      const Box read = box_read(nest.kernels[producer], kernel, box, halos);
      needed[producer] = needed[producer] ? hull(*needed[producer], read) : read;
    }
  }
  kernels.back().kind = KernelSchedule::Kind::Last;
  return kernels;
}

/// Makes the lists that the kernels gather through. If they gather from stages, the location is cut
/// into chunks of a tile's length, and each chunk then counts as one index.
void list_gathers(SchedulingContext& context, const Nest& nest, LoopSchedule& loop) {
  std::set<int> producers;
  for (const Kernel& kernel : nest.kernels) {
    for (const Kernel::Gather& gather : kernel.gathers) producers.insert(gather.producer);
  }
  if (producers.empty()) return;
  const bool has_chunks = producers != std::set{kNone};
  const int d = loop_index(nest.root(), nest.root().location);
  const std::span<const int32_t> elements =
      nest.root().list == kNone ? std::span<const int32_t>() : loop.domain.split->rest;
  Work& work = loop.work;
  const Run counter{work.bounds.start[d], work.bounds.stop[d]};
  const int64_t chunk = has_chunks ? loop.tile.extents[d] : counter.size();
  (has_chunks ? loop.lists : loop.neighbors) = Shared<ElementLists>{
      context.lists.get({loop.domain.nest, loop.domain.split.value, counter, chunk}, [&] {
        context.coverage.elements_visited += counter.size();
        return list_elements(context.environment, nest, {counter.start, counter.stop}, elements,
                             chunk);
      })};
  if (!has_chunks) return;
  work.bounds.start[d] = 0;
  work.bounds.stop[d] = std::ssize(loop.lists->starts.back()) - 1;
  work.tile[d] = 1;
}

/// How many columns lie in memory between the start of a tile and that of the next.
int64_t columns_to_prefetch(const Module& module, const Nest& nest, const LoopSchedule& loop) {
  const std::vector<AxisId>& loops = nest.root().loops;
  const int across = static_cast<int>(loops.size()) - 2;
  if (across < 0) return 0;
  const Buffer& output = nest.buffers[nest.root().stores[0].buffer];
  const std::vector<AxisId>& axes = module.fields[output.field].axes;
  if (across == 0 || loop.tile.extents[across] < loop.domain.box.extent(across) ||
      output.layout.strides.size() != loops.size())
    return loop.tile.extents[across];
  const auto stride = [&](int d) { return output.layout.strides[dimension_of(axes, loops[d])]; };
  return loop.tile.extents[across - 1] *
         (stride(across - 1) / std::max<int64_t>(stride(across), 1));
}

int64_t rows_to_prefetch(const Nest& nest, const LoopSchedule& loop) {
  const int rolled = loop_index(nest.root(), loop.rolled);
  // Kernels that take turns fetch the rows of each other's next step.
  int64_t rows = loop.tile.rows_per_step;
  if (nest.kernels.size() == 1) {
    // Rows that come earlier than they need to only push others out of the cache.
    int64_t points = 1;
    for (int d = rolled + 1; d < loop.domain.box.rank; ++d)
      points = std::min(points * loop.tile.extents[d], kPointsAhead);
    rows = std::max<int64_t>((kPointsAhead + points - 1) / points,
                             nest.root().paired == loop.rolled ? 2 : 1);
  }
  // A set with a step leaves the rows in between to other sets, which run several rows later.
  return std::max(rows, loop.domain.set[rolled].dense() ? 1 : kRowsAheadWithStep);
}

}  // namespace

LoopSchedule schedule_loop(SchedulingContext& context, LoopDomain domain, bool overlaps_messages) {
  Environment& environment = context.environment;
  const MachineModel& machine = context.machine;
  const Nest& nest = context.compilation.nest(domain.nest).nest;
  LoopSchedule loop{.domain = std::move(domain), .rolled = nest.rolled};
  loop.kernels = find_boxes(environment, nest, loop.domain.box);
  find_column_sums(environment.module(), nest, loop.kernels);
  // Messages advance only in the pauses of a loop. A loop that does not roll pauses only between
  // tiles, so it is cut as if there were at least two workers.
  const int workers = std::max(machine.workers, overlaps_messages && nest.rolled == kNone ? 2 : 1);
  loop.tile =
      choose_tile_shape(environment.module(), nest, loop.kernels, workers, machine.tile_cache);
  loop.work = {loop.domain.box, loop.tile.extents, 0, loop.tile.tapered, loop.tile.finest};
  for (const AxisId axis : nest.uncut& AxisSet::of(nest.root().loops))
    loop.work.uncut |= 1U << loop_index(nest.root(), axis);
  list_gathers(context, nest, loop);
  choose_stored_stages(nest, loop);
  find_plain_copies(environment.module(), nest, loop);
  lay_out_buffers(environment.module(), nest, loop);
  loop.prefetch_distance = loop.rolled == kNone
                               ? columns_to_prefetch(environment.module(), nest, loop)
                               : rows_to_prefetch(nest, loop);
  loop.streams = std::ranges::any_of(nest.buffers, &Buffer::streams);
  return loop;
}

}  // namespace fencil
