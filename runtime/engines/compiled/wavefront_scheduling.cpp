#include "runtime/engines/compiled/wavefront_scheduling.hpp"

#include <algorithm>
#include <set>

#include "runtime/run/hazards.hpp"

namespace fencil {
namespace {

constexpr int64_t kMaxReach = 16;
/// Each step computes the halos of its stages again, so a step must not be too short.
constexpr int64_t kFewestRowsPerStep = 8;
/// Rows of up to this many bytes never count as too large for the cache.
constexpr int64_t kShortRow = 16384;
constexpr int64_t kSlabsPerWorker = 4;

/// Tracks which fields the statements of a wavefront read and write.
class Traffic {
 public:
  Traffic(Environment& environment, AxisId axis) : environment_(&environment), axis_(axis) {}

  void add(const Statement& statement) {
    const std::map<FieldId, int64_t> reads = distances_read(*environment_, statement, axis_);
    const std::vector<FieldId> targets = targets_of(statement);
    const auto is_known = [&](FieldId id) {
      return distances_.contains(id) && !environment_->field(id).dimensions.empty();
    };
    shares_ = distances_.empty() || std::ranges::any_of(targets, is_known) ||
              std::ranges::any_of(reads, [&](const auto& read) { return is_known(read.first); });
    for (const auto& [id, distance] : reads) distances_[id] = std::max(distances_[id], distance);
    for (const FieldId target : targets) {
      // A fold writes its result only after the wavefront, when every earlier reader has finished.
      if (statement.kind == Statement::Kind::Assign) written_.insert(target);
      distances_[target];
    }
  }

  /// Whether the statement that was added last uses a field that an earlier statement uses.
  bool shares() const { return shares_; }

  /// The farthest that a written field is read along the axis, or more than kMaxReach if unknown.
  int64_t reach() const {
    int64_t most = 0;
    for (const FieldId target : written_) {
      for (const auto& [id, distance] : distances_) {
        if (id == target) most = std::max(most, distance);
        if (id != target && environment_->field(id).overlaps(environment_->field(target)))
          return kMaxReach + 1;
      }
    }
    return most;
  }

  /// Whether each written field that is read in other rows has all of the wavefront's rows. On a
  /// periodic axis, such a field then wraps nowhere but at the wavefront's ends.
  bool wraps_at_ends(const WavefrontSchedule& wave) const {
    return std::ranges::all_of(written_, [&](FieldId id) {
      if (distances_.at(id) == 0) return true;
      const Range rows = environment_->bounds(id, axis_);
      return rows.lb <= wave.start && wave.stop <= rows.ub;
    });
  }

  int64_t bytes_per_row() const {
    int64_t bytes = 1;
    for (const auto& entry : distances_) {
      if (!AxisSet::of(environment_->module().fields[entry.first].axes).has(axis_)) continue;
      const Field& field = environment_->field(entry.first);
      bytes += field.bounds().volume() /
               std::max<int64_t>(environment_->bounds(entry.first, axis_).count(), 1) *
               size_of(field.dtype);
    }
    return bytes;
  }

 private:
  Environment* environment_;
  AxisId axis_;
  std::map<FieldId, int64_t> distances_;
  std::set<FieldId> written_;
  bool shares_ = false;
};

/// The loop's outermost axis, or kNone if the loop cannot be run a few rows at a time.
AxisId row_axis(const Nest& nest, const LoopSchedule& loop) {
  const Kernel& root = nest.root();
  const bool cartesian = root.location == kNone && !loop.domain.is_on_lattice();
  if (!cartesian || root.loops.size() < 2 || nest.uncut.has(root.loops[0]) ||
      loop.stored_stages() > 0)
    return kNone;
  return root.loops[0];
}

/// The row axis that all loops of a statement share, or kNone if the statement must run alone.
AxisId row_axis(const Compilation& compilation, const StatementSchedule& schedule) {
  if (schedule.loops.empty() || !schedule.copies.empty() || schedule.overlaps_messages)
    return kNone;
  const auto axis_of = [&](const LoopSchedule& loop) {
    return row_axis(compilation.nest(loop.domain.nest).nest, loop);
  };
  const AxisId axis = axis_of(schedule.loops[0]);
  return std::ranges::count(schedule.loops, axis, axis_of) == std::ssize(schedule.loops) ? axis
                                                                                         : kNone;
}

int64_t count_slabs(const WavefrontSchedule& wave, int workers) {
  if (workers == 1) return 1;
  // The wedges at the two ends of a slab must not meet, nor may the rows that they read.
  const int64_t thinnest = 2 * std::max(wave.lag(wave.statements), wave.rows_per_step);
  return std::clamp<int64_t>((wave.stop - wave.start) / thinnest, 1, kSlabsPerWorker * workers);
}

/// The longest wavefront that starts with the first statement of `batch` and is worth running. It
/// has fewer than two statements if there is none.
WavefrontSchedule longest_wavefront(const SchedulingContext& context,
                                    std::span<const ScheduledStatement> batch) {
  const MachineModel& machine = context.machine;
  WavefrontSchedule best;
  const AxisId axis = row_axis(context.compilation, *batch[0].schedule);
  if (axis == kNone) return best;
  Traffic traffic(context.environment, axis);
  WavefrontSchedule wave{.axis = axis, .start = INT64_MAX, .stop = INT64_MIN};
  wave.wraps = context.environment.module().axes[axis].is_periodic;
  for (const auto& [statement, schedule] : batch) {
    if (row_axis(context.compilation, *schedule) != axis) break;
    traffic.add(*statement);
    const int64_t row = traffic.bytes_per_row();
    ++wave.statements;
    for (const LoopSchedule& loop : schedule->loops) {
      wave.start = std::min(wave.start, loop.work.bounds.start[0]);
      wave.stop = std::max(wave.stop, loop.work.bounds.stop[0]);
    }
    wave.reach = traffic.reach();
    wave.rows_per_step = std::max(machine.tile_cache / row, kFewestRowsPerStep);
    if (!traffic.shares() || wave.reach > kMaxReach) break;
    if (wave.wraps &&
        (!traffic.wraps_at_ends(wave) || wave.stop - wave.start < 2 * wave.lag(wave.statements)))
      break;
    // A wavefront pays if the rows under way fit the cache and the whole fields do not.
    const int64_t under_way = wave.rows_per_step + wave.lag(wave.statements);
    if (under_way > machine.shared_cache / 4 / row && row > kShortRow) break;
    if (wave.stop - wave.start > under_way * machine.workers) best = wave;
    if (statement->kind == Statement::Kind::Fold) break;
  }
  best.slabs = count_slabs(best, machine.workers);
  return best;
}

}  // namespace

std::vector<WavefrontSchedule> schedule_wavefronts(const SchedulingContext& context,
                                                   std::span<const ScheduledStatement> batch) {
  std::vector<WavefrontSchedule> waves;
  for (int first = 0; first + 1 < std::ssize(batch);) {
    WavefrontSchedule wave = longest_wavefront(context, batch.subspan(first));
    wave.first = first;
    if (wave.statements > 1) waves.push_back(wave);
    first += std::max(wave.statements, 1);
  }
  return waves;
}

}  // namespace fencil
