#include "jit/plan/stored_values.hpp"

#include <algorithm>

#include "frontend/support/hash.hpp"
#include "jit/plan/iterations.hpp"
#include "jit/plan/mesh_cuts.hpp"
#include "jit/plan/stages.hpp"

namespace fencil {
namespace {

/// A value is stored, whatever that costs when it runs, if a loop would have more copies of it.
constexpr size_t kMostCopies = 48;
/// Each further loop that reads a stored value adds this share of a trip.
constexpr double kShareOfRead = 0.3;

/// One copy of a value in the kernels of a loop.
struct Copy {
  /// A position in Chooser::loops_.
  int loop = 0;
  Known known = Known::Fully;
  /// A digest of the moves since the first that no stage can follow. A stage serves all reads that
  /// are Fully known, so these count as one copy, with the digest 0.
  uint64_t way = 0;

  auto operator<=>(const Copy&) const = default;
};

/// How far from the position of its loop a copy is needed.
enum class Distance : uint8_t { None, InColumn, Any };

struct Demand {
  NeededBox box;
  /// How often the copy is computed, for each point of the box.
  double density = 1;
  Distance distance = Distance::None;
};

using Copies = std::map<Copy, Demand>;

bool is_loop(Expr e) { return e->op == Op::Scan || e->op == Op::Iterate; }

/// The part of a segment's box that its index set covers.
double density_of(const Segment& segment) {
  double density = segment.is_default ? 0.5 : 1;
  for (const AxisRange& range : segment.set) density /= range.step->is(1) ? 1 : 2;
  return density;
}

class Chooser {
 public:
  Chooser(Module& module, NeededIndices& needed, const StoringOptions& options)
      : m_(module), needed_(needed), options_(options) {}

  StoredValues run(std::span<const Statement> statements) {
    std::vector<Expr> roots;
    for (int n = 0; n < std::ssize(statements); ++n) {
      for (const Segment& segment : statements[n].segments)
        add_segment(segment, statements[n].kind == Statement::Kind::Fold, n, roots);
    }
    const std::vector<Expr> order = topological_order(roots);
    for (Expr e : order) {
      const auto is_endless = [&](Expr operand) { return endless_.contains(operand); };
      if (is_open_ended(e) || std::ranges::any_of(e->operands, is_endless)) endless_.insert(e);
      if (is_index_arithmetic(e)) index_arithmetic_.insert(e);
      if (e->op == Op::Get) components_[(*e)[0]].push_back(e);
    }
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      if (auto entry = copies_.extract(*e)) visit(*e, entry.mapped());
    }
    return std::move(result_);
  }

 private:
  /// A segment of a given statement, or a group.
  struct Loop {
    int statement = 0;
    int group = kNone;
  };

  void add_segment(const Segment& segment, bool is_fold, int statement, std::vector<Expr>& roots) {
    const NeededBox box = needed_.of_segment(segment, is_fold);
    const size_t first = roots.size();
    for (const Output& output : segment.outputs) {
      NeededBox own = box;
      std::erase_if(own, [&](const auto& entry) { return !output.value->axes.has(entry.first); });
      add(output.value, {static_cast<int>(loops_.size())}, {std::move(own), density_of(segment)});
      roots.push_back(output.value);
    }
    loops_.push_back({statement});

    // A range that depends on scalars usually leaves out only the boundary.
    double share = 1;
    for (const auto& [axis, along] : box) {
      if (m_.axes[axis].kind == AxisKind::Location && along.room)
        share = static_cast<double>(along.room->size() + 1) /
                static_cast<double>(options_.count_of(axis));
    }
    cuts_.merge(cut_mesh_expression(m_, std::span(roots).subspan(first), share, options_));
  }

  void add(Expr e, Copy copy, const Demand& demand) {
    if (e->operands.empty() || e->axes.empty()) return;
    Copies& copies = copies_[e];
    // A value that cannot be stored may have any number of copies, which then count as one.
    if (copies.size() > 4 * kMostCopies && copy.way != 0) copy.way = 1;
    const auto [entry, is_new] = copies.try_emplace(copy, demand);
    if (is_new) return;
    needed_.join(entry->second.box, demand.box);
    entry->second.density = std::max(entry->second.density, demand.density);
    entry->second.distance = std::max(entry->second.distance, demand.distance);
  }

  void visit(Expr e, Copies& copies) {
    if (e->op != Op::Get && (copies.size() > 1 || cuts_.contains(e))) {
      NeededBox hull = copies.begin()->second.box;
      for (const auto& entry : copies) needed_.join(hull, entry.second.box);
      if (may_store(e, hull) && (cuts_.contains(e) || pays(e, copies, hull))) {
        const int loop = store(e, copies, hull);
        copies = {{{loop}, {std::move(hull)}}};
      }
    }
    for (const auto& [copy, demand] : copies) {
      for (size_t i = 0; i < e->operands.size(); ++i) pass_on(e, i, copy, demand);
    }
  }

  void pass_on(Expr e, size_t i, Copy copy, const Demand& demand) {
    Expr operand = (*e)[i];
    if (operand->operands.empty() || operand->axes.empty()) return;
    Demand next{needed_.of_operand(e, i, demand.box), demand.density,
                std::max(demand.distance, distance_of(e))};
    if (is_move(e->op) && i == 1) {
      copy.known = after_move(m_, copy.known, e);
      if (copy.known != Known::Fully) {
        copy.way = mix(mix(copy.way, static_cast<uint64_t>(e->op) << 32 | e->ref), (*e)[0]->id);
        next.density *= volume_of(demand.box) / volume_of(next.box);
      }
      if (e->op != Op::Neighbor) {
        const std::optional<Halo> from = after_move(m_, Known::Fully, e) == Known::Fully
                                             ? demand.box.at(e->ref).room
                                             : std::nullopt;
        const int64_t offset = (*e)[0]->attr;
        note_destination(e, from ? std::optional(*from + Halo{offset, offset}) : std::nullopt);
      }
    }
    // A scan's buffer holds whole columns.
    if (operand->op == Op::Scan && copy.known != Known::Not) {
      if (copy.known == Known::Horizontally) next.density = 1;
      copy = {copy.loop};
    }
    add(operand, copy, next);
  }

  Distance distance_of(Expr e) const {
    if (e->op == Op::Iterate) return Distance::Any;
    if (e->op == Op::Scan) return Distance::InColumn;
    if (!is_move(e->op)) return Distance::None;
    return e->op == Op::Shift && e->ref == m_.vertical ? Distance::InColumn : Distance::Any;
  }

  void note_destination(Expr move, std::optional<Halo> room) {
    std::optional<Halo>& all = result_.destinations.try_emplace(move, room).first->second;
    all = all && room ? std::optional(*all | *room) : std::nullopt;
  }

  bool is_index_arithmetic(Expr e) const {
    const auto is_known = [&](Expr operand) {
      return operand->axes.empty() || operand->op == Op::Index ||
             index_arithmetic_.contains(operand);
    };
    return is_integer(e->dtype) && is_pointwise(e->op) && e->op != Op::Power &&
           std::ranges::all_of(e->operands, is_known);
  }

  /// A loop that may not end must run only where the program asks for it. An index such as `k / 2`
  /// gives loads a pattern, and would make them gathers if it came from memory.
  bool may_store(Expr e, const NeededBox& hull) const {
    return e->free.empty() && !endless_.contains(e) && !index_arithmetic_.contains(e) &&
           e->axes.size() <= kMaxFieldRank && std::ranges::all_of(hull, [](const auto& entry) {
             return entry.second.room.has_value();
           });
  }

  bool pays(Expr e, const Copies& copies, const NeededBox& hull) {
    // A scan runs over all of its levels, however few of them are needed.
    const auto points_computed = [&](NeededBox box) {
      if (e->op != Op::Scan) return volume_of(box);
      const Needed levels = needed_.in_scan(e, hull.at(e->ref));
      box[e->ref] = levels.room ? levels : hull.at(e->ref);
      return volume_of(box);
    };
    std::map<int, size_t> by_loop;
    double saved = -points_computed(hull);
    for (const auto& [copy, demand] : copies) {
      saved += demand.density * points_computed(demand.box);
      ++by_loop[copy.loop];
    }
    const auto has_many = [](const auto& entry) { return entry.second > kMostCopies; };
    if (options_.trip == 0 || std::ranges::any_of(by_loop, has_many)) return costs_more(e, 0);
    const double trips = (1 + kShareOfRead * static_cast<double>(by_loop.size() - 1)) *
                         static_cast<double>(is_loop(e) ? components_.at(e).size() : 1);
    return saved > 0 &&
           costs_more(e, (options_.trip * trips * volume_of(hull) + options_.statement) / saved);
  }

  /// Whether one point of `e` takes more additions than `limit`. Values with fewer axes do not
  /// count, since they are computed outside of its loop.
  bool costs_more(Expr e, double limit) const {
    std::unordered_set<Expr> seen = {e};
    std::vector<Expr> pending = {e};
    double cost = 0;
    while (!pending.empty() && cost <= limit) {
      Expr next = pending.back();
      pending.pop_back();
      if (next->operands.empty() || (next != e && cuts_.contains(next))) continue;
      cost += options_.cost_at_point(next);
      for (Expr operand : next->operands) {
        const bool counts = operand->axes.size() >= e->axes.size() || !operand->free.empty();
        if (counts && seen.insert(operand).second) pending.push_back(operand);
      }
    }
    return cost > limit;
  }

  /// Whether a bound can be computed before statement `n`, with no risk of reading outside a field.
  static bool is_ready(Expr bound, int n) {
    return std::ranges::all_of(topological_order({{bound}}), [&](Expr e) {
      return e->uniform() && (e->op != Op::Field || e->attr <= n);
    });
  }

  /// Returns the loop that computes the value.
  int store(Expr e, const Copies& copies, NeededBox& hull) {
    StoredGroup group{.statement = INT_MAX};
    for (const auto& entry : copies)
      group.statement = std::min(group.statement, loops_[entry.first.loop].statement);
    std::vector<int64_t> key;
    for (auto& [axis, along] : hull) {
      if (!is_ready(along.now.lo, group.statement) || !is_ready(along.now.hi, group.statement))
        along = needed_.whole(along.room);
      const Halo room = along.room.value_or(Halo());
      key.insert(key.end(), {axis, room.least, room.most, along.now.lo->id, along.now.hi->id});
    }
    key.insert(key.end(), {group.statement, 0});
    for (const auto& [copy, demand] : copies) {
      const Loop& reader = loops_[copy.loop];
      if (reader.group == kNone || reader.statement != group.statement) continue;
      // A value can join a group on the same box that reads it only in its own column. A cut
      // is meant to lie between two statements, unless nothing moves.
      key.back() = result_.groups[reader.group].level;
      const auto same = loop_of_.find(key);
      const bool may_join =
          demand.distance <= (cuts_.contains(e) ? Distance::None : Distance::InColumn) &&
          copy.known == Known::Fully && !is_loop(e) && same != loop_of_.end() &&
          same->second == copy.loop;
      group.level = std::max(group.level, static_cast<int>(key.back()) + (may_join ? 0 : 1));
    }
    key.back() = group.level;
    const auto [known, is_new] = loop_of_.try_emplace(key, static_cast<int>(loops_.size()));
    if (is_new) {
      group.box = hull;
      loops_.push_back({group.statement, static_cast<int>(result_.groups.size())});
      result_.groups.push_back(std::move(group));
    }

    StoredGroup& joined = result_.groups[loops_[known->second].group];
    std::ranges::copy(is_loop(e) ? components_.at(e) : std::vector{e},
                      std::back_inserter(joined.values));
    for (const auto& entry : copies) {
      if (entry.first.loop == known->second) continue;
      const Loop& reader = loops_[entry.first.loop];
      reader.group == kNone ? joined.reading_statements.insert(reader.statement)
                            : joined.reading_groups.insert(reader.group);
    }
    return known->second;
  }

  Module& m_;
  NeededIndices& needed_;
  const StoringOptions& options_;
  StoredValues result_;
  std::vector<Loop> loops_;
  std::map<std::vector<int64_t>, int> loop_of_;
  std::unordered_set<Expr> cuts_;
  std::unordered_set<Expr> endless_;
  std::unordered_set<Expr> index_arithmetic_;
  /// The Get nodes of each scan and each `iterate`.
  std::unordered_map<Expr, std::vector<Expr>> components_;
  std::unordered_map<Expr, Copies> copies_;
};

}  // namespace

StoredValues choose_stored_values(Module& module, std::span<const Statement> statements,
                                  NeededIndices& needed, const StoringOptions& options) {
  return Chooser(module, needed, options).run(statements);
}

}  // namespace fencil
