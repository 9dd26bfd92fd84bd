#include "jit/plan/mesh_cuts.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_map>

#include "jit/plan/stages.hpp"

namespace fencil {
namespace {

/// No band is wider, since the time to compile a statement grows faster than its depth.
constexpr int kWidestBand = 8;
/// A value with one move and at most so many operations is computed again, and never stored.
constexpr int kFewOperations = 4;

bool hops_to(Expr e, size_t i) { return e->op == Op::Neighbor && i == 1; }

/// Whether `e` needs operand `i` on other levels than its own: as a scan, or behind a shift. A
/// shift that follows the data does not count, since it would gather from a stored value too.
bool changes_level(const Module& m, Expr e, size_t i) {
  if (e->op == Op::Shift) return e->ref == m.vertical && i == 1 && (*e)[0]->uniform();
  return (e->op == Op::Scan || !e->free.empty()) && (*e)[i]->free.empty();
}

class Cutter {
 public:
  Cutter(const Module& module, std::span<const Expr> roots, const StoringOptions& options)
      : m_(module), options_(options), order_(topological_order(roots)) {
    std::unordered_set<Expr> has_hops;
    for (Expr e : order_) {
      const auto hops = [&](Expr operand) { return has_hops.contains(operand); };
      if (e->op == Op::Neighbor || std::ranges::any_of(e->operands, hops)) has_hops.insert(e);
    }
    for (Expr root : roots) facts_[root].shallowest_use = 0;
    for (auto e = order_.rbegin(); e != order_.rend(); ++e) {
      const int depth = facts_[*e].depth;
      deepest_ = std::max(deepest_, depth);
      for (size_t i = 0; i < (*e)->operands.size(); ++i) {
        Facts& operand = facts_[(**e)[i]];
        const bool is_cut =
            options.gathers_lanes && changes_level(m_, *e, i) && has_hops.contains((**e)[i]);
        if (is_cut) cut_below_.insert(depth);
        const bool descends = hops_to(*e, i) || is_cut;
        operand.depth = std::max(operand.depth, depth + descends);
        operand.shallowest_use = std::min(operand.shallowest_use, depth);
        operand.is_moved |= descends;
      }
    }
  }

  std::unordered_set<Expr> run(double share) {
    const int uncut = options_.trip > 0 && cut_below_.empty() ? options_.uncut_depth : 1;
    if (deepest_ <= uncut) return {};
    const std::vector<int> tops = choose_bands(share);
    std::unordered_set<Expr> stored;
    for (Expr e : order_) {
      Facts& own = measure(e);
      if (own.shallowest_use >= tops[own.depth] || !is_worth_a_field(e, own)) continue;
      // The components of a loop are stored together.
      stored.insert(e->op == Op::Get ? (*e)[0] : e);
      own.hops = own.operations = 0;
      own.is_costly = false;
    }
    return stored;
  }

 private:
  struct Facts {
    int depth = 0;
    /// The least depth of a node that has this one as an operand.
    int shallowest_use = std::numeric_limits<int>::max();
    bool is_moved = false;
    /// The longest chain of moves below the node, and its operations, down to the stored values.
    int hops = 0;
    int operations = 0;
    /// Whether a scan or a math function is among those operations.
    bool is_costly = false;
  };

  Facts& measure(Expr e) {
    Facts& own = facts_[e];
    own.hops = 0;
    own.is_costly = !e->uniform() && (e->op == Op::Scan || is_transcendental(e->op));
    own.operations = e->uniform() || e->operands.empty() ? 0 : cost_of(e);
    for (size_t i = 0; i < e->operands.size(); ++i) {
      const Facts& operand = facts_[(*e)[i]];
      own.hops = std::max(own.hops, operand.hops + (hops_to(e, i) && !(*e)[i]->axes.empty()));
      own.is_costly = own.is_costly || operand.is_costly;
      own.operations = std::min(own.operations + operand.operations, kFewOperations + 1);
    }
    return own;
  }

  static bool is_worth_a_field(Expr e, const Facts& own) {
    const bool is_small = own.hops == 1 && own.operations <= kFewOperations && !own.is_moved;
    return (own.hops > 0 ? !is_small : own.is_costly && own.is_moved) && e->free.empty();
  }

  /// A guess at the number of points of a value with these axes.
  double size_of(AxisSet axes) {
    const auto [entry, is_new] = sizes_.try_emplace(axes, 1);
    for (const AxisId axis : is_new ? axes : AxisSet()) {
      int64_t longest = m_.axes[axis].kind == AxisKind::Location ? options_.count_of(axis) : 1;
      for (FieldId id = 0; id < std::ssize(m_.fields); ++id) {
        if (m_.fields[id].role != FieldRole::Parameter) break;
        if (const auto bounds = m_.known_bounds(id, axis))
          longest = std::max(longest, bounds->second - bounds->first);
      }
      entry->second *= static_cast<double>(longest);
    }
    return entry->second;
  }

  /// For each depth, the least depth of its band.
  std::vector<int> choose_bands(double share) {
    std::vector<double> work(deepest_ + 1);
    // For each depth, the sizes of its values by the depth of their shallowest use.
    std::vector<std::map<int, double>> handed_up(deepest_ + 1);
    for (Expr e : order_) {
      const Facts& own = measure(e);
      if (m_.location(e->axes) == kNone || e->operands.empty()) continue;
      work[own.depth] += size_of(e->axes) * options_.cost_at_point(e);
      if (own.shallowest_use < own.depth && is_worth_a_field(e, own))
        handed_up[own.depth][own.shallowest_use] += size_of(e->axes);
    }
    // The deepest values have no move below them, so they belong to the last band.
    work[deepest_ - 1] += work[deepest_];
    const auto cost_of_band = [&](int top, int stop) {
      double cost = top > 0 ? options_.statement : 0;
      for (int depth = top; depth < stop; ++depth) {
        cost += (top > 0 ? 1 : share) * work[depth] *
                (1 + options_.halo_per_hop * (depth - top) + options_.seam_per_hop * (stop - top));
        for (const auto& [use, size] : handed_up[depth])
          cost += use < top ? options_.trip * size : 0;
      }
      return cost;
    };

    // For each depth, the cheapest way to cover all lesser depths, and the top of its last band.
    std::vector<std::pair<double, int>> best(deepest_ + 1, {std::numeric_limits<double>::max(), 0});
    best[0].first = 0;
    const int widest = options_.trip > 0 ? kWidestBand : 1;
    for (int stop = 1; stop <= deepest_; ++stop) {
      for (int top = stop - 1; top >= std::max(0, stop - widest); --top) {
        if (top < stop - 1 && cut_below_.contains(top)) break;
        best[stop] = std::min(best[stop], {best[top].first + cost_of_band(top, stop), top});
      }
    }
    std::vector<int> tops(deepest_ + 1, best[deepest_].second);
    for (int stop = deepest_; stop > 0; stop = best[stop].second)
      std::fill(&tops[best[stop].second], &tops[stop], best[stop].second);
    return tops;
  }

  const Module& m_;
  const StoringOptions& options_;
  std::vector<Expr> order_;
  std::unordered_map<Expr, Facts> facts_;
  std::map<AxisSet, double> sizes_;
  int deepest_ = 0;
  /// The depths at which a band must end.
  std::set<int> cut_below_;
};

}  // namespace

std::unordered_set<Expr> cut_mesh_expression(const Module& module, std::span<const Expr> roots,
                                             double share, const StoringOptions& options) {
  return Cutter(module, roots, options).run(share);
}

}  // namespace fencil
