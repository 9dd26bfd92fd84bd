#include "runtime/engines/compiled/wavefront_scheduling.hpp"

#include <algorithm>
#include <set>

namespace fencil {
namespace {

constexpr int64_t kMaxReach = 16;
constexpr size_t kLongestWavefront = 64;
/// Each step computes the halos of its stages again, so a step must not be too short.
constexpr int64_t kFewestRowsPerStep = 8;
/// On a mesh, a step has to find its seams and to start its prefetches again, so it is this many
/// times as long.
constexpr int64_t kMeshStep = 4;
/// Rows of up to this many bytes never count as too large for the cache.
constexpr int64_t kShortRow = 16384;
constexpr int64_t kSlabsPerWorker = 4;
/// Without wedges a slab costs nothing, and more of them let the workers finish together.
constexpr int64_t kSlabsWithoutWedges = 16;

/// Tracks which fields the statements of a wavefront read and write.
class Traffic {
 public:
  Traffic(Environment& environment, AxisId axis, bool is_on_lattice)
      : environment_(&environment), axis_(axis), is_on_lattice_(is_on_lattice) {}

  void add(const Statement& statement, ReadPatterns& reads, Run rows) {
    const std::vector<FieldId> targets = targets_of(statement);
    const auto is_known = [&](FieldId id) {
      return distances_.contains(id) && !environment_->field(id).dimensions.empty();
    };
    shares_ = distances_.empty() || std::ranges::any_of(targets, is_known) ||
              std::ranges::any_of(reads.fields(), is_known);
    for (const FieldId id : reads.fields())
      distances_[id] = std::max(distances_[id], distance_of(id, reads, rows));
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
      most = std::max(most, distances_.at(target));
      const auto is_alias = [&](const auto& entry) {
        return entry.first != target &&
               environment_->field(entry.first).overlaps(environment_->field(target));
      };
      if (environment_->has_aliases() && std::ranges::any_of(distances_, is_alias))
        return kMaxReach + 1;
    }
    return most;
  }

  /// Whether each written field that is read in other rows has all of the wavefront's rows. On a
  /// periodic axis, such a field then wraps nowhere but at the wavefront's ends.
  bool wraps_at_ends(const WavefrontAxis& wave) const {
    return std::ranges::all_of(written_, [&](FieldId id) {
      if (distances_.at(id) == 0) return true;
      const Range rows = environment_->bounds(id, axis_);
      return rows.lb <= wave.start && wave.stop <= rows.ub;
    });
  }

  int64_t bytes_per_row() const {
    int64_t bytes = 1;
    for (const auto& entry : distances_) {
      const AxisId axis = axis_of(entry.first);
      if (!AxisSet::of(environment_->module().fields[entry.first].axes).has(axis)) continue;
      const Field& field = environment_->field(entry.first);
      const int64_t rows = is_on_lattice_ ? environment_->topology().lattice()->rows
                                          : environment_->bounds(entry.first, axis).count();
      bytes += field.bounds().volume() / std::max<int64_t>(rows, 1) * size_of(field.dtype);
    }
    return bytes;
  }

 private:
  /// The field's own axis that the rows run along.
  AxisId axis_of(FieldId id) const {
    const Module& m = environment_->module();
    return is_on_lattice_ ? m.location(AxisSet::of(m.fields[id].axes)) : axis_;
  }

  /// Across a seam, a neighbor may lie in any row.
  int64_t distance_of(FieldId id, ReadPatterns& reads, Run rows) const {
    if (!is_on_lattice_) return reads.distance(id, axis_, rows);
    return axis_of(id) == kNone || reads.distance(id, axis_of(id), {0, 2}) == 0 ? 0 : kFarDistance;
  }

  Environment* environment_;
  AxisId axis_;
  bool is_on_lattice_;
  std::map<FieldId, int64_t> distances_;
  std::set<FieldId> written_;
  bool shares_ = false;
};

/// The axis of the loop's rows, or kNone if the loop cannot be run a few rows at a time. On a
/// lattice, that would cost too much of the stages' halos. Through tables, each element is a row.
AxisId row_axis(const Compilation& compilation, const LoopSchedule& loop) {
  const Nest& nest = compilation.nest(loop.domain.nest).nest;
  const Kernel& root = nest.root();
  if (root.location != kNone && root.list == kNone) {
    // Each level of a field with the horizontal contiguous would be cut into short runs.
    const auto has_levels_apart = [&](const Buffer& buffer) {
      const std::vector<AxisId>& order = buffer.layout.order;
      const AxisId vertical = compilation.program().module->vertical;
      return !buffer.is_scratch() && AxisSet::of(order).has(vertical) && order.back() != vertical;
    };
    const bool has_rows = root.loops[0] == root.location && !loop.lists &&
                          std::ranges::none_of(nest.buffers, has_levels_apart);
    return has_rows ? root.location : kNone;
  }
  if (root.location != kNone || loop.domain.is_on_lattice()) {
    const bool has_rows = loop.domain.is_on_lattice()
                              ? root.loops[0] == loop.domain.row
                              : root.loops[0] == root.location && loop.domain.positions_per_row > 0;
    return has_rows && nest.kernels.size() == 1 ? compilation.axes().row : kNone;
  }
  return root.loops.size() < 2 || nest.uncut.has(root.loops[0]) ? kNone : root.loops[0];
}

/// The row axis that all loops of a statement share, or kNone if the statement must run alone.
AxisId row_axis(const Compilation& compilation, const StatementSchedule& schedule) {
  if (schedule.loops.empty()) return kNone;
  const auto axis_of = [&](const LoopSchedule& loop) { return row_axis(compilation, loop); };
  const AxisId axis = axis_of(schedule.loops[0]);
  // Along a location nothing is read in other rows, so each part can make its own copies.
  if (axis == kNone ||
      !schedule.runs_in_parts(compilation.program().module->axes[axis].kind == AxisKind::Location))
    return kNone;
  return std::ranges::count(schedule.loops, axis, axis_of) == std::ssize(schedule.loops) ? axis
                                                                                         : kNone;
}

int64_t count_slabs(const WavefrontAxis& rows, int64_t lag, int workers) {
  if (workers == 1) return 1;
  // The wedges at the two ends of a slab must not meet.
  const int64_t most = rows.extent() / std::max(2 * lag, rows.step);
  // Each worker gets as many.
  return std::clamp<int64_t>(most > workers ? most - most % workers : most, 1,
                             (lag == 0 ? kSlabsWithoutWedges : kSlabsPerWorker) * workers);
}

struct Candidate {
  WavefrontAxis rows;
  /// No statement reads a field that one of them writes more than this many rows away.
  int64_t reach = 0;
  int statements = 0;
  /// How many statements could have run together, whether that pays or not.
  int possible = 0;
};

/// The longest wavefront that starts with the first statement of `batch` and is worth running. It
/// has fewer than two statements if there is none.
Candidate longest_wavefront(SchedulingContext& context, std::span<const ScheduledStatement> batch) {
  const MachineModel& machine = context.machine;
  Candidate best;
  const AxisId axis = row_axis(context.compilation, *batch[0].schedule);
  if (axis == kNone) return best;
  const bool is_on_lattice = axis == context.compilation.axes().row;
  const bool is_location = context.environment.module().axes[axis].kind == AxisKind::Location;
  Traffic traffic(context.environment, axis, is_on_lattice);
  const int64_t step_bytes = machine.tile_cache * (is_on_lattice || is_location ? kMeshStep : 1);
  WavefrontAxis rows{axis, INT64_MAX, INT64_MIN};
  const bool wraps = context.environment.module().axes[axis].is_periodic;
  for (const auto& [statement, schedule] : batch.first(std::min(batch.size(), kLongestWavefront))) {
    if (row_axis(context.compilation, *schedule) != axis) break;
    Run own = {INT64_MAX, INT64_MIN};
    for (const LoopSchedule& loop : schedule->loops) {
      own = {std::min(own.start, loop.rows().start), std::max(own.stop, loop.rows().stop)};
    }
    traffic.add(*statement, context.reads_of(*statement), own);
    const int64_t row = traffic.bytes_per_row();
    const int64_t reach = traffic.reach();
    const int64_t lag = (best.possible + 1) * reach;
    rows.start = std::min(rows.start, own.start);
    rows.stop = std::max(rows.stop, own.stop);
    if (wraps) rows.period = {rows.start, rows.stop};
    rows.step = std::max(step_bytes / row, kFewestRowsPerStep);
    if (!traffic.shares() || reach > (is_location ? 0 : kMaxReach)) break;
    if (wraps && (!traffic.wraps_at_ends(rows) || rows.extent() < 2 * lag)) break;
    // A wavefront pays if the rows under way fit the cache and the whole fields do not.
    const int64_t under_way = rows.step + lag;
    if (under_way > machine.shared_cache / 4 / row && row > kShortRow) break;
    ++best.possible;
    if (rows.extent() > under_way * machine.workers)
      best = {rows, reach, best.possible, best.possible};
    if (statement->kind == Statement::Kind::Fold) break;
  }
  return best;
}

/// Memory would be idle while the later statements work on rows that the first has brought. So if
/// the costliest reads all the fields, it fetches the next step for the others.
std::vector<int64_t> prefetch_distances(SchedulingContext& context,
                                        std::span<const ScheduledStatement> batch,
                                        const WavefrontSchedule& wave, int64_t reach) {
  constexpr int kCostOfSum = 10;
  constexpr int64_t kRowsFromCache = 2;
  const WavefrontAxis& rows = wave.shape.axes[kRows];
  std::vector<int> costs;
  for (const auto& [statement, schedule] : batch) {
    int& cost = costs.emplace_back(statement->kind == Statement::Kind::Fold ? kCostOfSum : 0);
    for (const LoopSchedule& loop : schedule->loops) {
      if (loop.rolled != rows.axis || loop.domain.is_on_lattice()) return {};
    }
    for (const Kernel& kernel :
         context.compilation.nest(schedule->loops[0].domain.nest).nest.kernels)
      cost += kernel.cost;
  }
  const size_t costliest = std::ranges::max_element(costs) - costs.begin();
  const auto& fetched = context.reads_of(*batch[costliest].statement).fields();
  const auto is_served = [&](const ScheduledStatement& each) {
    return std::ranges::all_of(context.reads_of(*each.statement).fields(), [&](FieldId id) {
      return std::ranges::count(fetched, id) > 0 ||
             !AxisSet::of(context.environment.module().fields[id].axes).has(rows.axis);
    });
  };
  if (costliest == 0 || !std::ranges::all_of(batch, is_served)) return {};
  std::vector<int64_t> distances(batch.size(), kRowsFromCache);
  distances[costliest] = wave.lags[costliest][kRows] + rows.step + reach;
  return distances;
}

}  // namespace

std::vector<WavefrontSchedule> schedule_wavefronts(SchedulingContext& context,
                                                   std::span<const ScheduledStatement> batch) {
  std::vector<WavefrontSchedule> waves;
  for (int first = 0; first < std::ssize(batch);) {
    const bool has_parts = batch[first].schedule->has_parts();
    if (first + 1 == std::ssize(batch) && !has_parts) break;
    const auto [rows, reach, statements, possible] =
        longest_wavefront(context, batch.subspan(first));
    if (statements > 1 || (statements == 1 && has_parts)) {
      const int64_t slabs = count_slabs(rows, statements * reach, context.machine.workers);
      WavefrontSchedule& wave = waves.emplace_back(WavefrontSchedule{first, {{rows}, slabs}});
      for (int n = 0; n < statements; ++n) wave.lags.push_back({n * reach});
      wave.prefetch_distances =
          prefetch_distances(context, batch.subspan(first, statements), wave, reach);
    }
    // Where a long run of statements gains nothing, trying each start would take quadratic time.
    first += statements > 1 ? statements : std::max(possible / 2, 1);
  }
  return waves;
}

}  // namespace fencil
