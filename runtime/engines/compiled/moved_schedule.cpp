#include "runtime/engines/compiled/moved_schedule.hpp"

#include <algorithm>

#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// The tiles of a loop suit a set that is up to this many times as long, or as short.
constexpr int64_t kMostStretch = 2;
/// A tile grows with its set up to this length. A longer set is worth cutting in two.
constexpr int64_t kLongestGrownTile = 1 << 20;

Run hull_of(const Range& range) { return {range.lb, range.last() + 1}; }

bool scans_stay(Environment& environment, const Nest& nest, const LoopSchedule& loop) {
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    const Kernel& kernel = nest.kernels[k];
    const Box& box = loop.kernels[k].box;
    if (kernel.is_scan() && (evaluate(environment, kernel.lb).bits != box.start[box.rank - 1] ||
                             evaluate(environment, kernel.ub).bits != box.stop[box.rank - 1]))
      return false;
  }
  return true;
}

/// Whether a kernel's buffers, which were sized for the indices `first` of its loop `d`, have room
/// for `now`. A stage starts at an aligned index along its last two loops, and terms along their
/// last.
bool has_room(const KernelSchedule& kernel, int d, Run first, Run now) {
  if (kernel.buffers.empty()) return true;
  const int aligned_loops = kernel.kind == KernelSchedule::Kind::Last ? 1 : 2;
  const auto aligned_size = [halo = kernel.follows[d].halo](Run run) {
    return run.stop - ((run.start + halo.least) & -kVectorAlignment);
  };
  return now.size() <= first.size() &&
         (d + aligned_loops < kernel.box.rank || aligned_size(now) <= aligned_size(first));
}

bool move_loop(const Nest& nest, LoopSchedule& loop, AxisId axis, const Range& first,
               const Range& before, const Range& range) {
  const int d = loop_index(nest.root(), axis);
  const Run now = hull_of(range);
  const int64_t size = hull_of(first).size();
  if (d == kNone || nest.uncut.has(axis) || loop.stored_stages() > 0 ||
      Run{loop.domain.box.start[d], loop.domain.box.stop[d]} != hull_of(before) ||
      range.step != before.step || range.width != before.width ||
      now.size() > kMostStretch * size || kMostStretch * now.size() < size)
    return false;
  for (KernelSchedule& kernel : loop.kernels) {
    for (int own = 0; own < std::ssize(kernel.follows); ++own) {
      const auto& [along, halo] = kernel.follows[own];
      if (along != d) continue;
      if (!has_room(kernel, own, hull_of(first), now)) return false;
      kernel.box.start[own] = now.start + halo.least;
      kernel.box.stop[own] = now.stop + halo.most;
    }
  }
  // An axis that was too short to be cut stays whole.
  if (loop.tile.extents[d] >= size)
    loop.work.tile[d] = loop.tile.extents[d] =
        std::max(size, std::min(now.size(), kLongestGrownTile));
  loop.domain.set[d] = range;
  loop.work.bounds.start[d] = loop.domain.box.start[d] = now.start;
  loop.work.bounds.stop[d] = loop.domain.box.stop[d] = now.stop;
  return true;
}

}  // namespace

bool move_schedule(const SchedulingContext& context, StatementSchedule& schedule,
                   std::span<const ResolvedSet> first, std::span<const ResolvedSet> before,
                   std::span<const ResolvedSet> now) {
  const Module& m = context.environment.module();
  const std::optional<AxisSet> moved = moved_axes(before, now);
  if (!moved || m.axes_of_kind(*moved, AxisKind::Cartesian) != *moved) return false;
  for (LoopSchedule& loop : schedule.loops) {
    const Nest& nest = context.compilation.nest(loop.domain.nest).nest;
    if (!scans_stay(context.environment, nest, loop)) return false;
    const size_t n = loop.resolved_set;
    for (size_t d = 0; d < now[n].axes.size(); ++d) {
      if (now[n].set[d] != before[n].set[d] &&
          !move_loop(nest, loop, now[n].axes[d], first[n].set[d], before[n].set[d], now[n].set[d]))
        return false;
    }
  }
  return true;
}

}  // namespace fencil
