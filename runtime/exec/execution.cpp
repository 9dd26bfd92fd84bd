#include "runtime/exec/execution.hpp"

#include <algorithm>
#include <set>

#include "runtime/exec/compiled_step.hpp"
#include "runtime/exec/hazards.hpp"
#include "runtime/exec/observer.hpp"

namespace fencil {
namespace {

constexpr int64_t kMaxReach = 16;
/// Each step computes the halos of its stages again.
constexpr int64_t kFewestRowsPerStep = 8;
/// Rows up to this size are few bytes however many are under way.
constexpr int64_t kShortRow = 16384;

CompiledStep& compiled(Step* step) { return static_cast<CompiledStep&>(*step); }

/// What the statements of a wavefront do to their fields.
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
      // A fold's result is there only at the end, but by then every reader before it is done too.
      if (statement.kind == Statement::Kind::Assign) written_.insert(target);
      distances_[target];
    }
  }

  /// Whether the last statement uses a field of those before it.
  bool shares() const { return shares_; }

  /// More than kMaxReach if it is unknown.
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

}  // namespace

Execution::Execution(Environment& fields, const Compilation& code, Scheduler& threads,
                     const Tuning& tuning)
    : environment(fields),
      compilation(code),
      scheduler(threads),
      caches(CacheSizes::of(tuning.cache_bytes)) {
  workspace.between_rows = environment.checkpoint;
}

std::unique_ptr<Step> Execution::make_step(const Statement& statement) {
  return std::make_unique<CompiledStep>(*this, statement);
}

Wavefront Execution::plan_wavefront(std::span<Step* const> steps) const {
  Wavefront best{1};
  const std::optional<AxisId> axis = compiled(steps[0]).row_axis();
  if (!axis || steps.size() == 1) return best;
  Traffic traffic(environment, *axis);
  Wavefront wave{0, INT64_MAX, INT64_MIN};
  for (Step* step : steps) {
    const CompiledStep& next = compiled(step);
    if (next.row_axis() != axis) break;
    traffic.add(next.statement());
    const int64_t row = traffic.bytes_per_row();
    wave = {wave.statements + 1, std::min(wave.start, next.rows().lb),
            std::max(wave.stop, next.rows().ub), traffic.reach(),
            std::max(caches.tile / row, kFewestRowsPerStep)};
    if (!traffic.shares() || wave.reach > kMaxReach) break;
    // It pays if the rows under way fit the cache and the whole fields do not.
    const int64_t under_way = wave.rows_per_step + wave.statements * wave.reach;
    if (under_way > caches.shared / 4 / row && row > kShortRow) break;
    if (wave.stop - wave.start > under_way * scheduler.workers()) best = wave;
    if (next.statement().kind == Statement::Kind::Fold) break;
  }
  return best;
}

void Execution::run(std::span<Step* const> steps) {
  while (!steps.empty()) {
    auto known = wavefronts_.find(steps[0]);
    if (known == wavefronts_.end())
      known = wavefronts_.emplace(steps[0], plan_wavefront(steps)).first;
    const Wavefront& wave = known->second;
    const std::span<Step* const> together = steps.first(wave.statements);
    steps = steps.subspan(wave.statements);
    Observer* observer = environment.observer;
    if (observer) {
      for (Step* step : together) observer->begin_statement(compiled(step).statement());
    }
    wave.statements == 1 ? together[0]->run() : run_as(wave, together);
    if (observer) observer->end_statements();
  }
}

void Execution::run_as(const Wavefront& wave, std::span<Step* const> steps) {
  for (Step* step : steps) compiled(step).begin();
  wave.run(scheduler, [&steps](int s, int64_t start, int64_t stop, int worker) {
    compiled(steps[s]).run_rows(start, stop, worker);
  });
  for (Step* step : steps) compiled(step).finish();
  counters.in_wavefronts += wave.statements;
}

}  // namespace fencil
