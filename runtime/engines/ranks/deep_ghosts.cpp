#include "runtime/engines/ranks/deep_ghosts.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/data/field_partition.hpp"
#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

constexpr int64_t kMostRoundsPerExchange = 16;
/// No ghosts are deeper than this, in indices or in moves through tables.
constexpr int64_t kDeepestGhosts = 64;
/// An exchange on shared memory takes about as long as so many operations at single points.
constexpr double kOperationsPerExchange = 60'000;
/// The share of a round's time that a long time block saves.
constexpr double kSavedByTimeBlock = 0.5;

/// The indices around a rank's slice, which grow one layer at a time.
class Surroundings {
 public:
  Surroundings(Environment& environment, std::span<const RoundStatement> round,
               const RoundSurvey& survey)
      : environment_(environment), m_(environment.module()), survey_(survey) {
    for (const AxisId axis : survey.divided) take_slices(axis);
    if (!survey.is_on_mesh) return;
    std::unordered_map<Expr, int> moves;
    for (const RoundStatement& each : round) {
      for (Expr e : topological_order(expressions_of(*each.statement))) {
        if (e->op == Op::Neighbor) tables_.insert(e->ref);
        int below = 0;
        for (Expr operand : e->operands) below = std::max(below, moves.at(operand));
        longest_chain_ = std::max(longest_chain_, moves[e] = below + (e->op == Op::Neighbor));
      }
    }
    last_layer_ = slice_.indices;
  }

  const WideSlice& slice() const { return slice_; }

  /// How many layers the halo of a mesh has room for. The outermost layer is computed too, and its
  /// reads of constant fields may lead further than the round's reach.
  int64_t room() const {
    const MeshSlices* slices = environment_.topology().slices();
    if (tables_.empty() || !slices || slices->rings() == MeshSlices::kWhole) return INT64_MAX;
    int widest = 1;
    for (const ConnectivityId id : tables_) widest = std::max(widest, environment_.table(id).rings);
    return slices->rings() / widest - longest_chain_;
  }

  /// The number of points along the divided axes.
  double size() const {
    double all = survey_.is_on_mesh ? 0 : 1;
    for (const auto& entry : slice_.indices) {
      const auto own = static_cast<double>(count(entry.second));
      all = survey_.is_on_mesh ? all + own : all * own;
    }
    return all;
  }

  /// Returns false if a periodic axis is too short for one more layer.
  bool grow() {
    if (survey_.is_on_mesh) add_neighbors();
    for (auto& [axis, run] : slice_.window) {
      if (run.size() == 0) continue;
      const Run all = bounds_.at(axis);
      run = {run.start - 1, run.stop + 1};
      if (!m_.axes[axis].is_periodic) run = common_part(run, all);
      if (run.size() > all.size()) return false;
      slice_.indices[axis] = wrapped({run}, all);
    }
    return true;
  }

 private:
  static Run hull(Run a, Run b) {
    if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
    return {std::min(a.start, b.start), std::max(a.stop, b.stop)};
  }

  void take_slices(AxisId axis) {
    Runs& own = slice_.indices[axis];
    for (const FieldId id : survey_.swept) {
      if (!AxisSet::of(m_.fields[id].axes).has(axis)) continue;
      const int d = dimension_of(m_.fields[id].axes, axis);
      own = unite(own, environment_.field(id).distributed->own()[d]);
      const Range bounds = environment_.bounds(id, axis);
      bounds_[axis] = hull(bounds_[axis], {bounds.lb, bounds.ub});
    }
    if (survey_.is_on_mesh) return;
    const Run run = own.empty() ? Run() : Run{own.front().start, own.back().stop};
    slice_.window[axis] = run;
    own = runs_of(run.start, run.stop);
  }

  void add_neighbors() {
    std::map<AxisId, std::vector<int64_t>> found;
    for (const ConnectivityId id : tables_) {
      const Connectivity& link = m_.connectivities[id];
      const Links links = environment_.links(id);
      for (const Run& run : last_layer_[link.from]) {
        for (int64_t n = run.start; n < run.stop; ++n) {
          for (int slot = 0; slot < link.width; ++slot) {
            const int32_t to = links(n, slot);
            if (to >= 0 && !contains(reached(link.to), to)) found[link.to].push_back(to);
          }
        }
      }
    }
    last_layer_.clear();
    for (auto& [location, numbers] : found) {
      last_layer_[location] = runs_of(std::move(numbers));
      reached(location) = unite(reached(location), last_layer_[location]);
    }
  }

  /// A chain of neighbors may pass through a location on which the loop writes nothing.
  Runs& reached(AxisId location) {
    return survey_.divided.has(location) ? slice_.indices[location] : passed_[location];
  }

  Environment& environment_;
  const Module& m_;
  const RoundSurvey& survey_;
  WideSlice slice_;
  std::map<AxisId, Run> bounds_;
  std::set<ConnectivityId> tables_;
  /// The most moves through tables that one read makes.
  int longest_chain_ = 0;
  IndicesByAxis last_layer_;
  IndicesByAxis passed_;
};

/// What one round takes on this rank.
struct RoundCost {
  double operations = 0;
  double exchanges = 0;
  bool overflows_cache = false;
};

RoundCost cost_of_round(Environment& environment, const RoundSurvey& survey, int64_t cache_bytes) {
  RoundCost cost;
  std::set<FieldId> fields = survey.swept;
  for (const auto& [statement, member] : survey.members) {
    if (member.role != RoundSurvey::Role::Wide || !statement->is_computed()) continue;
    const std::vector<Expr> roots = expressions_of(*statement);
    const Field& target = environment.field(statement->segments[0].outputs[0].target);
    const auto is_operation = [](Expr e) { return !e->uniform() && !is_move(e->op); };
    cost.operations +=
        static_cast<double>(target.slice().volume()) *
        static_cast<double>(std::ranges::count_if(topological_order(roots), is_operation));
    cost.exchanges += member.reach > 0 ? 1 : 0;
    for (const FieldId id : distributed_fields(environment, roots)) fields.insert(id);
  }
  int64_t bytes = 0;
  for (const FieldId id : fields)
    bytes += environment.field(id).slice().volume() * size_of(environment.field(id).dtype);
  cost.overflows_cache = bytes > CacheSizes::of(cache_bytes).shared / 2;
  return cost;
}

}  // namespace

WideSlice choose_wide_slice(Environment& environment, std::span<const RoundStatement> round,
                            const RoundSurvey& survey, const GhostCosts& costs, bool may_block) {
  Communicator& ranks = *environment.topology().ranks();
  const RoundCost cost = cost_of_round(environment, survey, costs.cache_bytes);
  const bool blocks = may_block && cost.overflows_cache &&
                      (!survey.is_on_mesh || environment.topology().lattice() != nullptr);
  const auto time_of = [&](double rounds, double growth) {
    return cost.operations * growth * (blocks ? 1 - kSavedByTimeBlock * (1 - 1 / rounds) : 1) +
           kOperationsPerExchange *
               (rounds > 1 ? std::min(cost.exchanges, 1.0) / rounds : cost.exchanges);
  };
  const bool is_eager = costs.time_blocking == TimeBlocking::WherePossible;
  const int64_t reach = survey.reach();
  Surroundings around(environment, round, survey);
  const double own = around.size();
  std::vector<WideSlice> slices = {{}};
  // Deep ghosts must save a tenth, since they also take memory.
  double best = 0.9 * time_of(1, 1);
  int64_t chosen = 1;
  for (int64_t rounds = 1; rounds <= kMostRoundsPerExchange && rounds * reach <= kDeepestGhosts;
       ++rounds) {
    if (rounds * reach > around.room()) break;
    if (!is_eager && own > 0 && time_of(kMostRoundsPerExchange, around.size() / own) >= best) break;
    bool fits = true;
    for (int64_t layer = 0; layer < reach && fits; ++layer) fits = around.grow();
    if (!fits) break;
    slices.push_back(around.slice());
    const double time = own > 0 ? time_of(static_cast<double>(rounds), around.size() / own) : 0;
    if (rounds > 1 && (is_eager || time <= best)) std::tie(best, chosen) = std::pair(time, rounds);
  }
  chosen = ranks.least(chosen);
  if (chosen == 1) return {};
  WideSlice slice = std::move(slices[chosen]);
  slice.rounds = chosen;
  slice.needs_time_block = ranks.any("sizes of caches", blocks && !is_eager);
  return slice;
}

}  // namespace fencil
