#include "runtime/engines/compiled/time_block_scheduling.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/lag_counter.hpp"
#include "runtime/engines/compiled/seam_bands.hpp"
#include "runtime/engines/compiled/sweep_axes.hpp"

namespace fencil {
namespace {

/// More rounds save next to no traffic, and make the host wait longer for a pause.
constexpr int64_t kMostRounds = 16;
/// A block has at most this many passes, unless two rounds have more.
constexpr int64_t kMostPasses = 256;
/// A pass reads about so many rows around its patch.
constexpr int64_t kRowsAround = 3;
/// A strip is at least so many granules wide, since each pass takes the columns beside it from
/// memory.
constexpr int64_t kGranulesPerStrip = 32;
/// A patch has so many times the bytes of a tile's cache. Its long streams gain more than a smaller
/// patch would from staying nearer to the core.
constexpr double kCachesPerPatch = 2;
/// A patch has so many rows for each row of halo that its stages compute again.
constexpr int64_t kPatchRowsPerHalo = 8;
/// The cuts between strips, and the wedges between slabs, should touch at most one index in so
/// many.
constexpr int64_t kIndicesPerCut = 8;
constexpr int64_t kMostSlabsPerWorker = 4;
/// So many cores share one last-level cache, at most.
constexpr int kCoresPerCache = 8;
/// No lag on a lattice is greater than this.
constexpr int64_t kWidestBand = 32;
/// A time block on a lattice has to save at least this share of the traffic.
constexpr double kLeastSaving = 0.25;

/// Whether fields of this size would come from memory in every round.
bool overflows(const MachineModel& machine, double bytes) {
  return bytes > static_cast<double>(machine.shared_cache) / 2;
}

/// The fields that a statement reads or writes.
std::vector<FieldId> fields_used(SchedulingContext& context, const Statement& statement) {
  std::vector<FieldId> fields = inputs_of(context, statement);
  std::ranges::copy(targets_of(statement), std::back_inserter(fields));
  return fields;
}

class TimeBlockChooser {
 public:
  TimeBlockChooser(SchedulingContext& context, std::vector<RoundMember> round, const Window& window)
      : context_(context),
        environment_(context.environment),
        m_(environment_.module()),
        machine_(context.machine),
        round_(std::move(round)),
        window_(window) {}

  std::optional<TimeBlockSchedule> run() {
    const RoundMember& largest = std::ranges::max(round_, {}, [](const RoundMember& member) {
      return member.statement->kind == Statement::Kind::Assign && !member.is_conditional
                 ? member.positions()
                 : 0;
    });
    if (largest.statement->kind != Statement::Kind::Assign) return std::nullopt;
    const Kernel& root = main_nest(context_, largest.statement->segments[0]).root();
    const std::vector<AxisId>& loops = root.loops;
    std::vector<AxisId> axes = loops;
    const bool is_on_lattice = std::ranges::count(loops, context_.compilation.axes().row) > 0;
    std::erase_if(axes, [&](AxisId axis) {
      return is_on_lattice ? !is_lattice_axis(context_, axis) : largest.along(axis).size() < 2;
    });
    if (axes.empty() || !assign_roles(context_, round_, axes[0], block_) ||
        !take_axis(kRows, axes[0]))
      return std::nullopt;
    const double bytes = bytes_swept();
    if (!overflows(machine_, bytes)) return std::nullopt;
    row_bytes_ = bytes / static_cast<double>(is_on_lattice ? rows().extent()
                                                           : largest.along(axes[0]).size());
    const bool has_columns = axes.size() > 1 && take_axis(kColumns, axes[1]);
    if (is_on_lattice && !has_columns) return std::nullopt;
    if (has_columns && (is_on_lattice ? axes[1] == root.vector_axis : axes.size() == 2))
      columns().granule = kVectorAlignment;
    const std::vector<Lag> lags =
        rehearse(std::clamp<int64_t>(kMostPasses / std::ssize(round_), 2, kMostRounds));
    choose_patches(lags.back()[kColumns] - lags[lags.size() - 2][kColumns]);
    if (!(is_on_lattice ? choose_bands(lags) : choose_rounds(lags))) return std::nullopt;
    if (columns().axis == kNone) block_.lag[kColumns] = 0;
    choose_slabs();
    return block_;
  }

 private:
  WavefrontAxis& rows() { return block_.shape.axes[kRows]; }
  WavefrontAxis& columns() { return block_.shape.axes[kColumns]; }

  template <typename Visit>
  void for_each_sweep(const Visit& visit) const {
    for (size_t n = 0; n < round_.size(); ++n) {
      if (block_.roles[n] == RoundRole::Sweep) visit(round_[n]);
    }
  }

  /// Makes `axis` the rows or the columns, if all passes can be cut along it.
  bool take_axis(size_t d, AxisId axis) {
    WavefrontAxis taken{axis, INT64_MAX, INT64_MIN};
    for (const FieldId id : block_.swept) {
      if (axis_cut_by(context_, id, axis) == kNone) return false;
      const Run own = indices_along(context_, id, axis);
      if (m_.axes[axis].is_periodic && id == *block_.swept.begin()) taken.period = own;
      if (m_.axes[axis].is_periodic && own != taken.period) return false;
      taken.start = std::min(taken.start, own.start);
      taken.stop = std::max(taken.stop, own.stop);
    }
    if (const auto found = window_.find(axis); found != window_.end()) {
      taken.start = found->second.start;
      taken.stop = found->second.stop;
    }
    bool may_cut = !block_.swept.empty() && taken.start < taken.stop;
    for_each_sweep([&](const RoundMember& member) {
      may_cut = may_cut && may_cut_along(context_, *member.statement, axis);
    });
    if (!may_cut) return false;
    taken.step = taken.extent();
    block_.shape.axes[d] = taken;
    return true;
  }

  /// The bytes that a sweep uses of a field, or 0 if the field has no rows.
  double bytes_of(const RoundMember& member, FieldId id) {
    if (member.is_conditional || axis_cut_by(context_, id, rows().axis) == kNone) return 0;
    const Field& field = environment_.field(id);
    double bytes = size_of(field.dtype);
    for (int d = 0; const AxisId axis : m_.fields[id].axes) {
      const bool is_cartesian = m_.axes[axis].kind == AxisKind::Cartesian;
      const int64_t count = is_cartesian ? member.along(axis).size() : field.slice().extent(d);
      bytes *= static_cast<double>(std::max<int64_t>(count, 1));
      ++d;
    }
    return bytes;
  }

  /// The bytes that the sweeps of one round use together.
  double bytes_swept() {
    std::map<FieldId, double> by_field;
    for_each_sweep([&](const RoundMember& member) {
      for (const FieldId id : fields_used(context_, *member.statement))
        by_field[id] = std::max(by_field[id], bytes_of(member, id));
    });
    double all = 0;
    for (const auto& entry : by_field) all += entry.second;
    return all;
  }

  std::vector<Touch> touches_of(const RoundMember& member, RoundRole role,
                                std::map<FieldId, int64_t>& memory) {
    const Statement& statement = *member.statement;
    if (statement.kind == Statement::Kind::Swap && role == RoundRole::Transfer) {
      std::swap(memory[statement.target], memory[statement.partner]);
      if (statement.ranges.empty()) return {};
      return {
          {memory[statement.target], true},
          {memory[statement.partner], m_.fields[statement.partner].role != FieldRole::Snapshot}};
    }
    std::vector<Touch> touches;
    if (role == RoundRole::Ahead || role == RoundRole::Barrier) return touches;
    for (const FieldId id : targets_of(statement)) {
      if (block_.swept.contains(id)) touches.push_back({memory[id], true});
    }
    for (const FieldId id : inputs_of(context_, statement)) {
      if (!block_.swept.contains(id)) continue;
      Touch& read = touches.emplace_back(Touch{memory[id]});
      for (const size_t d : {kRows, kColumns}) {
        const AxisId axis = block_.shape.axes[d].axis;
        if (role == RoundRole::Sweep && axis != kNone)
          read.distance[d] = distance_along(context_, statement, id, axis, member.along(axis));
      }
    }
    return touches;
  }

  /// Fills `passes_`, and returns the lag of the last pass after one round, after two, and so on.
  std::vector<Lag> rehearse(int64_t rounds) {
    std::map<FieldId, int64_t> memory;
    for (const FieldId id : block_.swept) memory[id] = id;
    LagCounter counter(columns().granule);
    std::vector<Lag> lags(rounds);
    for (Lag& lag : lags) {
      for (size_t n = 0; n < round_.size(); ++n) {
        PassTraffic& pass = passes_.emplace_back(touches_of(round_[n], block_.roles[n], memory));
        lag = counter.add(pass.touches);
        if (block_.roles[n] != RoundRole::Sweep) continue;
        for (const FieldId id : fields_used(context_, *round_[n].statement))
          pass.bytes[memory.contains(id) ? memory[id] : id] = bytes_of(round_[n], id);
      }
    }
    return lags;
  }

  int64_t fewest_patch_rows() {
    int64_t fewest = 1;
    for_each_sweep([&](const RoundMember& member) {
      for (const Segment& segment : member.statement->segments) {
        for (const Halos& halos : kernel_halos(main_nest(context_, segment))) {
          if (halos.contains(rows().axis))
            fewest = std::max(fewest, kPatchRowsPerHalo * halos.at(rows().axis).size());
        }
      }
    });
    return fewest;
  }

  /// The rows that a pass needs at once should fit the cache of one core. Each round moves the
  /// strips back by `shift` columns.
  void choose_patches(int64_t shift) {
    const int64_t fewest_rows = fewest_patch_rows();
    const int64_t granule = columns().granule;
    const int64_t extent = columns().extent();
    const auto rows_in_cache = [&] {
      return static_cast<double>(machine_.tile_cache) / row_bytes_;
    };
    const double wanted =
        std::floor(static_cast<double>(fewest_rows + kRowsAround) / rows_in_cache());
    const int64_t granules =
        context_.time_blocking == TimeBlocking::WherePossible ? kIndicesPerCut : kGranulesPerStrip;
    const int64_t most = extent / std::max(kIndicesPerCut * shift, granules * granule);
    const auto strips = static_cast<int64_t>(std::min(wanted, static_cast<double>(most)));
    if (strips > 1) {
      columns().step = round_up((extent + granule - 1) / strips + 1, granule);
      row_bytes_ /= static_cast<double>(strips);
    } else if (!is_lattice_axis(context_, columns().axis)) {
      columns() = {};
    }
    rows().step = std::max(static_cast<int64_t>(kCachesPerPatch * rows_in_cache()), fewest_rows);
    // Kernels may take their rows in pairs.
    rows().step += rows().step % 2;
  }

  /// All rows that are under way in a strip must fit the core's share of the last-level cache, and
  /// each worker must get a slab. The result is negative if even a single patch is too large.
  int64_t most_lag() {
    const int64_t share =
        machine_.shared_cache / 2 / std::clamp(machine_.workers, 2, kCoresPerCache);
    if (rows().extent() < machine_.workers) return kNone;
    return std::min(static_cast<int64_t>(static_cast<double>(share) / row_bytes_) - rows().step,
                    rows().extent() / machine_.workers / 2);
  }

  static int64_t rounds_within(std::span<const Lag> lags, int64_t most) {
    return std::ranges::count_if(lags, [most](const Lag& lag) { return lag[kRows] <= most; });
  }

  bool choose_rounds(std::span<const Lag> lags) {
    block_.rounds = rounds_within(lags, most_lag());
    if (block_.rounds > 1) block_.lag = lags[block_.rounds - 1];
    return block_.rounds > 1;
  }

  /// A greater lag takes less from memory in the wavefront, but leaves a wider band to be taken
  /// from memory in every pass. The best lag may be less than that of a round.
  bool choose_bands(std::span<const Lag> lags) {
    const int64_t most = std::min({most_lag(), lags.back()[kRows], kWidestBand});
    if (most < 0) return false;
    std::vector<const RoundMember*> sweeps;
    for_each_sweep([&](const RoundMember& member) {
      sweeps.push_back(&member);
      for (const LoopSchedule& loop : member.schedule->loops)
        block_.splits.push_back(loop.domain.split);
    });
    const Run all = {rows().start, rows().stop};
    block_.bands = find_seam_bands(context_, sweeps, all, most);
    std::vector<double> shares(block_.bands.size());
    std::ranges::transform(block_.bands, shares.begin(),
                           [&](const Stripes& stripes) { return share_of_band(stripes, all); });
    const auto rounds_for = [&](int64_t lag) {
      return std::max<int64_t>(rounds_within(lags, lag), 2);
    };
    const auto cost_of = [&](int64_t rounds, std::span<const double> bands) {
      return cost_of_passes(std::span(passes_).first(rounds * round_.size()), bands) /
             static_cast<double>(rounds);
    };
    const bool is_eager = context_.time_blocking == TimeBlocking::WherePossible;
    // Without a time block, only statements that read no neighbor of each other share a pass.
    const double enough = (1 - kLeastSaving) * cost_of(1, {{0.0}});
    std::pair<double, int64_t> best = {enough, kNone};
    for (int64_t lag = 0; lag <= most; ++lag)
      best = std::min(best, {cost_of(rounds_for(lag), std::span(shares).first(lag + 1)), lag});
    const int64_t lag = is_eager ? most : best.second;
    if (lag == kNone) return false;
    block_.rounds = rounds_for(lag);
    block_.lag = {lag, std::min(lags[block_.rounds - 1][kColumns], lag * columns().granule)};
    block_.bands.resize(lag + 1);
    block_.suits_one_round = is_eager || cost_of(1, std::span(shares).first(lag + 1)) < enough;
    return true;
  }

  void choose_slabs() {
    if (machine_.workers == 1) return;
    const int64_t thinnest = std::max(2 * kIndicesPerCut * block_.lag[kRows], rows().step);
    block_.shape.slabs =
        machine_.workers *
        std::clamp<int64_t>(rows().extent() / machine_.workers / thinnest, 1, kMostSlabsPerWorker);
  }

  SchedulingContext& context_;
  Environment& environment_;
  const Module& m_;
  const MachineModel& machine_;
  std::vector<RoundMember> round_;
  const Window& window_;
  TimeBlockSchedule block_;
  /// One for each statement in each round that a block may have.
  std::vector<PassTraffic> passes_;
  /// The bytes that one row of a strip has, in all fields of the sweeps together.
  double row_bytes_ = 0;
};

}  // namespace

std::optional<TimeBlockSchedule> schedule_time_block(SchedulingContext& context,
                                                     std::span<const RoundStatement> round,
                                                     const Window& window,
                                                     const ScheduleOf& schedule_of) {
  Environment& environment = context.environment;
  if (context.time_blocking == TimeBlocking::Never || environment.has_aliases())
    return std::nullopt;
  // This quick test spares a loop over small fields all the rest.
  double most_bytes = 0;
  for (const RoundStatement& each : round) {
    if (!each.step) continue;
    for (const FieldId id : fields_used(context, *each.statement))
      most_bytes += static_cast<double>(environment.field(id).addresses().size());
  }
  if (!overflows(context.machine, most_bytes)) return std::nullopt;
  std::vector<RoundMember> members;
  members.reserve(round.size());
  for (const RoundStatement& each : round)
    members.push_back(
        describe_member(environment, each, each.step ? schedule_of(each) : nullptr, window));
  return TimeBlockChooser(context, std::move(members), window).run();
}

}  // namespace fencil
