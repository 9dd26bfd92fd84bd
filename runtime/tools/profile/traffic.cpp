#include "runtime/tools/profile/traffic.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "frontend/support/deep_stack.hpp"
#include "runtime/data/slice_and_ghosts.hpp"
#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

/// Beyond this many, indices are counted and not listed.
constexpr int64_t kMostListed = int64_t{1} << 18;
/// Outside every field, yet safe to add to.
constexpr int64_t kBeyondFields = Range::kLimit / 2;
constexpr double kCountless = 1e18;

/// Indices along one axis: at most `most` of those in `runs`.
struct Indices {
  Runs runs;
  double most = 0;
};

/// The positions at which a value is read. Two bounds on their number are kept, since either may be
/// far too large: a diagonal has few points on many rows and columns, and a stencil reads the same
/// rows in many ways.
struct Footprint {
  /// By axis: the union of these sets, which are indices into Traffic::sets_.
  std::map<AxisId, std::set<size_t>> along;
  /// For each resolved set or move that leads to the value: the number of positions that it reads.
  std::map<int, double> ways;
};

class Traffic {
 public:
  explicit Traffic(Environment& environment)
      : environment_(environment), m_(environment.module()) {}

  FieldBytes run(const Statement& statement, std::span<const ResolvedSet> resolved_sets) {
    FieldBytes bytes;
    for (const ResolvedSet& resolved : resolved_sets) {
      Footprint all;
      double positions = 1;
      for (size_t d = 0; d < resolved.axes.size(); ++d) {
        const size_t set = computed_here(resolved, d);
        all.along[resolved.axes[d]] = {set};
        positions *= sets_[set].most;
      }
      all.ways[next_way_++] = positions;
      for (const Output& output : statement.segments[resolved.segment].outputs) {
        add(output.value, all);
        if (statement.kind == Statement::Kind::Assign)
          bytes[{output.target, true}] += positions * size_of(output.value->dtype);
      }
    }
    const std::vector<Expr> order = topological_order(expressions_of(statement));
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      const auto entry = footprints_.extract(*e);
      if (!entry) continue;
      if ((*e)->op != Op::Field) {
        visit(*e, entry.mapped());
      } else if (!(*e)->axes.empty() && m_.fields[(*e)->ref].role <= FieldRole::Snapshot) {
        bytes[{(*e)->ref, false}] = elements_of(*e, entry.mapped()) * size_of((*e)->dtype);
      }
    }
    return bytes;
  }

 private:
  /// Sets that are known exactly are kept once, so that they count once.
  size_t keep(Runs runs, double most = kCountless) {
    const auto all = static_cast<double>(count(runs));
    if (most >= all) {
      const auto [entry, is_new] = exact_.try_emplace(runs, sets_.size());
      if (!is_new) return entry->second;
    }
    sets_.push_back({std::move(runs), std::min(most, all)});
    return sets_.size() - 1;
  }

  size_t computed_here(const ResolvedSet& resolved, size_t d) {
    Range range = resolved.set[d];
    int64_t first = range.lb;
    const bool is_scattered = resolved.window && environment_.numbering(resolved.axes[d]);
    if (resolved.window && !is_scattered) {
      first = std::clamp(resolved.window->start[d], first, range.ub);
      range.ub = std::clamp(resolved.window->stop[d], first, range.ub);
    }
    const int64_t most = range.count() - Range{range.lb, first, range.step, range.width}.count();
    if (!is_scattered && (range.dense() || most > kMostListed))
      return keep(runs_of(first, range.ub), static_cast<double>(most));
    Runs runs;
    for (int64_t i = range.first_from(first); i < range.ub; i = range.first_from(i + 1)) {
      if (resolved.is_in_window(environment_, d, i)) append(runs, {i, i + 1});
    }
    return keep(std::move(runs));
  }

  const Indices& indices(const Footprint& at, AxisId axis) { return sets_[united(at, axis)]; }

  size_t united(const Footprint& at, AxisId axis) {
    const std::set<size_t>& parts = at.along.at(axis);
    if (parts.size() == 1) return *parts.begin();
    if (const auto found = unions_.find(parts); found != unions_.end()) return found->second;
    Indices all;
    for (const size_t part : parts)
      all = {unite(all.runs, sets_[part].runs), all.most + sets_[part].most};
    return unions_[parts] = keep(std::move(all.runs), all.most);
  }

  /// A bound on the number of values that `e` takes.
  double product(Expr e, const Footprint& at) {
    double all = e->free.empty() ? 1 : kCountless;
    for (const AxisId axis : e->axes) all *= indices(at, axis).most;
    return all;
  }

  static double reads_in(const Footprint& at) {
    double all = 0;
    for (const auto& way : at.ways) all += way.second;
    return all;
  }

  double elements_of(Expr field, const Footprint& at) {
    const Field& memory = environment_.field(field->ref);
    const ProductSet own =
        memory.distributed ? memory.distributed->own() : product_of(memory.indices());
    double all = 1;
    for (size_t d = 0; d < own.size(); ++d) {
      const AxisId axis = m_.fields[field->ref].axes[d];
      const Indices& read = indices(at, axis);
      const Dimension& dimension = memory.dimensions[d];
      const Runs runs =
          m_.axes[axis].is_periodic ? wrapped(read.runs, {dimension.lo, dimension.hi}) : read.runs;
      all *= std::min(read.most, static_cast<double>(count(intersect(runs, own[d]))));
    }
    return std::min(all, reads_in(at));
  }

  void add(Expr e, const Footprint& at) {
    if (e->operands.empty() && e->op != Op::Field) return;
    Footprint& all = footprints_[e];
    for (const AxisId axis : e->axes) {
      const auto given = at.along.find(axis);
      if (given == at.along.end()) all.along[axis].insert(keep(everywhere()));
      if (given != at.along.end())
        all.along[axis].insert(given->second.begin(), given->second.end());
    }
    all.ways.insert(at.ways.begin(), at.ways.end());
  }

  static Runs everywhere() { return runs_of(-kBeyondFields, kBeyondFields); }

  int64_t integer(Expr e) {
    return std::clamp(evaluate(environment_, e).bits, -kBeyondFields, kBeyondFields);
  }

  /// The footprint of an operand of `e` that is read at `set` along `axis`, and at `each` positions
  /// for each position of `e`.
  Footprint led_to(Expr e, Footprint at, AxisId axis, size_t set, double each = 1) {
    at.ways = {{next_way_++, each * std::min(reads_in(at), product(e, at))}};
    at.along[axis] = {set};
    return at;
  }

  void visit(Expr e, const Footprint& at) {
    if (e->op == Op::Neighbor) {
      add((*e)[0], at);
      add((*e)[1], led_to(e, at, m_.connectivities[e->ref].to, neighbors(e, at)));
    } else if (is_move(e->op)) {
      add((*e)[0], at);
      add((*e)[1], (*e)[1]->axes.has(e->ref) ? led_to(e, at, e->ref, moved(e, at)) : at);
    } else if (e->op == Op::Where) {
      const Runs region = runs_of(integer((*e)[0]), integer((*e)[1]));
      const Indices& all = indices(at, e->ref);
      for (const size_t branch : {2, 3}) {
        Runs side = branch == 2 ? intersect(all.runs, region) : subtract(all.runs, region);
        if (side.empty()) continue;
        Footprint part = at;
        part.along[e->ref] = {keep(std::move(side), all.most)};
        add((*e)[branch], part);
      }
    } else if (e->op == Op::Scan) {
      const size_t levels = keep(runs_of(integer((*e)[0]), integer((*e)[1])));
      const Footprint column = led_to(e, at, e->ref, levels, sets_[levels].most);
      for (Expr operand : e->operands) add(operand, column);
    } else {
      for (Expr operand : e->operands) add(operand, at);
    }
  }

  /// `make` gives the set that a move reaches, which `key` names.
  size_t remembered(std::vector<int64_t> key, const auto& make) {
    if (const auto found = reached_.find(key); found != reached_.end()) return found->second;
    const size_t set = make();
    return reached_[std::move(key)] = set;
  }

  size_t neighbors(Expr e, const Footprint& at) {
    const Connectivity& link = m_.connectivities[e->ref];
    // Only a sum goes through a table in lattice order, and it takes every slot.
    const int64_t slot = (*e)[0]->is_literal() && link.reorders == kNone ? (*e)[0]->attr : kNone;
    const size_t sources = united(at, link.from);
    return remembered({static_cast<int>(e->op), e->ref, slot, static_cast<int64_t>(sources)}, [&] {
      const Links links = environment_.links(e->ref);
      const int64_t targets = environment_.count(link.to);
      std::vector<bool> is_reached(links.to ? links.to->storage_size() : targets);
      for (const Run& run :
           intersect(sets_[sources].runs, runs_of(0, environment_.count(link.from)))) {
        for (int64_t n = run.start; n < run.stop; ++n) {
          if (links.from && links.from->position[n] < 0) continue;
          for (int s = 0; s < link.width; ++s) {
            const int32_t target = slot == kNone || s == slot ? links(n, s) : Table::kMissing;
            if (target >= 0 && target < targets)
              is_reached[links.to ? links.to->position[target] : target] = true;
          }
        }
      }
      std::vector<int64_t> reached;
      for (int64_t n = 0; n < std::ssize(is_reached); ++n) {
        if (is_reached[n]) reached.push_back(links.to ? links.to->number[n] : n);
      }
      return keep(runs_of(std::move(reached)),
                  sets_[sources].most * (slot == kNone ? link.width : 1));
    });
  }

  size_t moved(Expr e, const Footprint& at) {
    Expr amount = (*e)[0];
    const AxisSet varying = amount->axes | (e->op == Op::Shift ? AxisSet::of(e->ref) : AxisSet());
    std::vector<int64_t> key = {static_cast<int>(e->op), e->ref, amount->id};
    double listed = 1;
    double most = amount->free.empty() ? 1 : kCountless;
    for (const AxisId axis : varying) {
      key.push_back(static_cast<int64_t>(united(at, axis)));
      listed *= static_cast<double>(count(indices(at, axis).runs));
      most *= indices(at, axis).most;
    }
    return remembered(std::move(key), [&] {
      if (e->op == Op::Shift && amount->uniform()) {
        Runs runs = indices(at, e->ref).runs;
        const int64_t by = integer(amount);
        for (Run& run : runs) run = {run.start + by, run.stop + by};
        return keep(intersect(runs, everywhere()), most);
      }
      const auto is_data = [](Expr part) {
        return !part->uniform() &&
               (part->op == Op::Field || part->op == Op::Neighbor || part->op == Op::Iterate);
      };
      const bool is_known = listed > 0 && listed <= kMostListed && amount->free.empty() &&
                            std::ranges::none_of(topological_order({{amount}}), is_data);
      return keep(is_known ? evaluated(e, at, varying) : everywhere(), most);
    });
  }

  /// Where a move leads whose amount follows from indices and scalars alone.
  Runs evaluated(Expr e, const Footprint& at, AxisSet varying) {
    Evaluator evaluator(environment_, {{(*e)[0]}});
    std::vector<int64_t> reached;
    const auto loop = [&](const auto& self, AxisSet axes) -> void {
      if (axes.empty()) {
        const int64_t index =
            std::clamp(evaluator((*e)[0]).value.bits, -kBeyondFields, kBeyondFields);
        reached.push_back(index + (e->op == Op::Shift ? evaluator.position[e->ref] : 0));
        return;
      }
      const AxisId axis = *axes;
      ++axes;
      for (const Run& run : indices(at, axis).runs) {
        for (int64_t i = run.start; i < run.stop; ++i) {
          evaluator.position[axis] = i;
          self(self, axes);
        }
      }
    };
    loop(loop, varying);
    return runs_of(std::move(reached));
  }

  Environment& environment_;
  const Module& m_;
  std::deque<Indices> sets_;
  std::map<Runs, size_t> exact_;
  std::map<std::set<size_t>, size_t> unions_;
  std::map<std::vector<int64_t>, size_t> reached_;
  std::unordered_map<Expr, Footprint> footprints_;
  int next_way_ = 0;
};

}  // namespace

FieldBytes compulsory_bytes(Environment& environment, const Statement& statement,
                            std::span<const ResolvedSet> resolved_sets) {
  FieldBytes bytes;
  with_deep_stack(environment.module().depth(),
                  [&] { bytes = Traffic(environment).run(statement, resolved_sets); });
  return bytes;
}

}  // namespace fencil
