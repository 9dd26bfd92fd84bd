#include "frontend/ir/branches.hpp"

#include <algorithm>
#include <set>

#include "frontend/ir/rewriter.hpp"

namespace fencil {
namespace {

/// The depth of the deepest condition that is split. Splitting takes time for each path through a
/// condition, so a deeper one is treated as if it depended on data.
constexpr int kDeepestSplit = 10;

/// Rewrites an `if` that compares indices as Where nodes, so that it has sides as `concat_where`
/// does. Any other node is returned unchanged.
Expr with_sides(Module& m, Expr e) {
  return e->op == Op::If && (*e)[0]->depth <= kDeepestSplit ? split_by(m, (*e)[0], (*e)[1], (*e)[2])
                                                            : e;
}

/// Returns the operands whose fields bound `e`. A field that is read at an absolute index bounds
/// nothing.
std::span<const Expr> bounding_operands(Expr e, AxisId axis) {
  return std::span(e->operands).first(e->op == Op::At && e->ref == axis ? 1 : e->operands.size());
}

/// The fields, scans and tables that bound `roots`, guarded or not, each with its extent.
std::vector<std::pair<Expr, Extent>> limits_in(Module& m, std::span<const Expr> roots,
                                               AxisId axis) {
  std::unordered_set<Expr> reached(roots.begin(), roots.end());
  std::vector<std::pair<Expr, Extent>> limits;
  const std::vector<Expr> order = topological_order(roots);
  for (auto e = order.rbegin(); e != order.rend(); ++e) {
    if (!(*e)->axes.has(axis) || !reached.contains(*e)) continue;
    if (const Extent own = own_extent(m, *e, axis)) {
      limits.emplace_back(*e, own);
    } else {
      for (Expr operand : bounding_operands(*e, axis)) reached.insert(operand);
    }
  }
  return limits;
}

class BranchExtents {
 public:
  BranchExtents(Module& module, std::span<const Expr> roots, AxisId axis)
      : m_(module), axis_(axis) {
    for (const auto& limit : limits_in(m_, roots, axis)) widest_ = around(widest_, limit.second);
  }

  struct Found {
    Extent extent;
    /// Whether the extent comes from a field outside any guard. Guarded fields beside such a field
    /// do not count.
    bool is_firm = false;
  };

  Found of_all(std::span<const Expr> parts) {
    Found all;
    for (Expr part : parts) all = joined(all, of(part));
    return all;
  }

 private:
  Extent around(Extent a, Extent b) {
    if (!a || !b) return a ? a : b;
    return {m_.apply(Op::Min, a.lo, b.lo), m_.apply(Op::Max, a.hi, b.hi)};
  }

  Found joined(Found a, Found b) {
    if (a.is_firm != b.is_firm) return a.is_firm ? a : b;
    return {a.is_firm ? intersect(m_, a.extent, b.extent) : around(a.extent, b.extent), a.is_firm};
  }

  Found of(Expr e) {
    if (!e->axes.has(axis_)) return {};
    if (const auto found = known_.find(e); found != known_.end()) return found->second;
    const Found found = find(e);
    return known_[e] = found;
  }

  Found find(Expr e) {
    if (const Extent own = own_extent(m_, e, axis_)) return {own, true};
    if (e->op != Op::If && e->op != Op::Where) return of_all(bounding_operands(e, axis_));
    const Found condition = of((*e)[0]);
    const std::span branches = std::span(e->operands).last(2);
    const Extent a = of(branches[0]).extent;
    const Extent b = of(branches[1]).extent;
    if (condition.is_firm || (!a && !b)) return condition;
    if (Expr split = with_sides(m_, e); split != e) return of(split);
    // A branch with no field exists wherever any field does.
    const std::array sides = {a ? a : widest_, b ? b : widest_};
    if (e->op == Op::Where && e->ref == axis_) return {by_sides(e, sides[0], sides[1])};
    return joined(condition, {around(sides[0], sides[1])});
  }

  /// Returns the extent of a Where. Each end comes from the branch that is taken at that end. The
  /// extent is not cut at the bounds of the Where, so a branch that has nothing on its side is
  /// refused rather than left out.
  Extent by_sides(Expr where, Extent inside, Extent outside) {
    Expr lb = (*where)[0];
    Expr ub = (*where)[1];
    const auto in_order = [&](Op op, Expr a, Expr b) {
      return a->is(-kUnbounded) || b->is(kUnbounded) ? m_.boolean(true) : m_.apply(op, a, b);
    };
    const auto end = [&](Expr of_inside, Expr of_outside, Expr outside_is_cut,
                         Expr inside_is_read) {
      if (of_inside == of_outside) return of_inside;
      Expr takes_inside = m_.apply(Op::And, in_order(Op::Lt, lb, ub),
                                   m_.apply(Op::And, outside_is_cut, inside_is_read));
      return m_.choose(Op::Select, takes_inside, of_inside, of_outside);
    };
    return {end(inside.lo, outside.lo, in_order(Op::Le, lb, outside.lo),
                in_order(Op::Lt, inside.lo, ub)),
            end(inside.hi, outside.hi, in_order(Op::Le, outside.hi, ub),
                in_order(Op::Lt, lb, inside.hi))};
  }

  Module& m_;
  AxisId axis_;
  Extent widest_;
  std::unordered_map<Expr, Found> known_;
};

/// Follows a range, in numbers, down to the fields, and refuses a guarded field that is too short.
class BranchCheck {
 public:
  BranchCheck(Module& module, AxisId axis)
      : m_(module), axis_(axis), with_bounds_(module, [this](Expr e, Rewriter& self) {
          return e->op == Op::Lo || e->op == Op::Hi ? number_for(e) : self.operands_of(e);
        }) {}

  void run(std::span<const Expr> roots, Extent range) {
    // A table or a whole field reaches to the end of its location, which is not known here.
    const int64_t open_end = m_.axes[axis_].kind == AxisKind::Cartesian ? -kUnbounded : kUnbounded;
    Stretch widest{kUnbounded, -kUnbounded};
    const auto limits = limits_in(m_, roots, axis_);
    for (const auto& [limit, extent] : limits) {
      if (limit->op == Op::Field && m_.fields[limit->ref].bounds.empty()) return;
      widest = {std::min(widest.lb, known(extent.lo).value_or(kUnbounded)),
                std::max(widest.ub, known(extent.hi).value_or(open_end))};
    }
    const Stretch all{std::max(widest.lb, at_worst(with_bounds_(range.lo), -kUnbounded)),
                      std::min(widest.ub, at_worst(with_bounds_(range.hi), kUnbounded))};
    const auto is_enough = [&](const auto& limit) { return covers(limit.second, all); };
    if (std::ranges::all_of(limits, is_enough)) return;
    for (Expr root : roots)
      visit(root, {.at = all, .is_exact = known(range.lo) && known(range.hi)});
  }

 private:
  /// Shifts that add up to more than this are not followed, since the number of different sums can
  /// double with each shift.
  static constexpr int64_t kFarthest = 31;

  struct Stretch {
    int64_t lb = 0;
    int64_t ub = 0;
    auto operator<=>(const Stretch&) const = default;
  };

  struct Reading {
    Stretch at;
    /// The sum of the shifts on the way, which `at` includes.
    int64_t shifted = 0;
    /// Whether `at` is exact. If a scalar that is unknown here may make `at` smaller, the bounds
    /// check decides later.
    bool is_exact = true;
    /// Whether the read is under an `if`, where the bounds check does not look.
    bool is_under_if = false;
    auto operator<=>(const Reading&) const = default;
  };

  Expr number_for(Expr bound) {
    if (bound->attr == kNone || m_.fields[bound->attr].bounds.empty()) return bound;
    const FieldDecl& field = m_.fields[bound->attr];
    const auto [lo, hi] =
        field.bounds[std::ranges::find(field.axes, bound->ref) - field.axes.begin()];
    if (std::pair(lo, hi) == FieldDecl::kUnknownBounds) return bound;
    return m_.integer(bound->op == Op::Lo ? lo : hi);
  }

  std::optional<int64_t> known(Expr e) {
    Expr value = with_bounds_(e);
    if (!value->is_literal()) return std::nullopt;
    return std::clamp(value->attr, -kUnbounded, kUnbounded);
  }

  /// Returns the farthest that an end of a range may lie. `unknown` stands in for each part whose
  /// value is not known.
  int64_t at_worst(Expr end, int64_t unknown, int depth = kDeepestSplit) {
    if (depth == 0 || (end->op != Op::Min && end->op != Op::Max))
      return known(end).value_or(unknown);
    const int64_t a = at_worst((*end)[0], unknown, depth - 1);
    const int64_t b = at_worst((*end)[1], unknown, depth - 1);
    return end->op == Op::Min ? std::min(a, b) : std::max(a, b);
  }

  bool covers(Extent has, Stretch wanted) {
    return known(has.lo).value_or(wanted.lb) <= wanted.lb &&
           known(has.hi).value_or(wanted.ub) >= wanted.ub;
  }

  void visit(Expr e, Reading reading) {
    if (!e->axes.has(axis_) || reading.at.lb >= reading.at.ub || !seen_.emplace(e, reading).second)
      return;
    if (const Extent own = own_extent(m_, e, axis_)) {
      check(e, own, reading);
    } else if (e->op == Op::If) {
      visit((*e)[0], reading);
      reading.is_under_if = true;
      Expr split = with_sides(m_, e);
      const std::optional<int64_t> holds = known((*e)[0]);
      if (split != e) visit(split, reading);
      if (split == e && holds != 0) visit((*e)[1], reading);
      if (split == e && holds != 1) visit((*e)[2], reading);
    } else if (e->op == Op::Iterate) {
      for (size_t i = 0; i < e->operands.size(); ++i) {
        reading.is_under_if = reading.is_under_if || e->guards(i);
        visit((*e)[i], reading);
      }
    } else if (e->op == Op::Where && e->ref == axis_) {
      visit_sides(e, reading);
    } else if (e->op == Op::Shift && e->ref == axis_) {
      visit((*e)[0], reading);
      int64_t by = known((*e)[0]).value_or(0);
      if (std::abs(reading.shifted + by) > kFarthest) by = 0;
      reading.at = {reading.at.lb + by, reading.at.ub + by};
      reading.shifted += by;
      visit((*e)[1], reading);
    } else {
      for (Expr operand : bounding_operands(e, axis_)) visit(operand, reading);
    }
  }

  void visit_sides(Expr where, Reading reading) {
    const std::optional<int64_t> lb = known((*where)[0]);
    const std::optional<int64_t> ub = known((*where)[1]);
    const Stretch all = reading.at;
    const auto side = [&](size_t branch, int64_t from, int64_t to) {
      reading.at = {std::max(all.lb, from), std::min(all.ub, to)};
      visit((*where)[branch], reading);
    };
    reading.is_exact = reading.is_exact && lb && ub;
    side(2, lb.value_or(all.lb), ub.value_or(all.ub));
    side(3, all.lb, lb.value_or(all.ub));
    side(3, ub.value_or(all.lb), all.ub);
  }

  /// Refuses a reading that `limit` does not cover. A guarded shift may leave a field that covers
  /// the unshifted range, since guards exist for such reads.
  void check(Expr limit, Extent has, const Reading& reading) {
    const Stretch at = reading.at;
    if ((!reading.is_exact && !reading.is_under_if) || covers(has, at) ||
        covers(has, {at.lb - reading.shifted, at.ub - reading.shifted}))
      return;
    const std::string& axis = m_.axes[axis_].name;
    const std::string name =
        limit->op == Op::Field ? "`" + m_.fields[limit->ref].name + "`" : "a scan";
    const auto text = [](std::optional<int64_t> end) {
      return end && std::abs(*end) < kUnbounded / 2 ? std::to_string(*end) : "its end";
    };
    fail_at(
        m_.here,
        fmt::format("the range of this along {0} is unclear: {1} has {0}: {2} .. {3}, but its "
                    "guard may choose it at {0}: {4} .. {5}",
                    axis, name, text(known(has.lo)), text(known(has.hi)), text(at.lb), text(at.ub)),
        fmt::format("give the fold or the scan a range, as in `({}: lb .. ub)`, or read {} in a "
                    "region of `concat_where` that it covers",
                    axis, name));
  }

  Module& m_;
  AxisId axis_;
  Rewriter with_bounds_;
  std::set<std::pair<Expr, Reading>> seen_;
};

}  // namespace

Expr split_by(Module& m, Expr condition, Expr a, Expr b) {
  const Node& test = *condition;
  if (test.op == Op::Not) return split_by(m, test[0], b, a);
  if (test.op == Op::And) return split_by(m, test[0], split_by(m, test[1], a, b), b);
  if (test.op == Op::Or) return split_by(m, test[0], a, split_by(m, test[1], a, b));
  if (test.op < Op::Eq || test.op > Op::Ge) return m.choose(Op::If, condition, a, b);
  const bool index_first = test[0]->op == Op::Index;
  Expr index = test[index_first ? 0 : 1];
  Expr limit = test[index_first ? 1 : 0];
  if (index->op != Op::Index || !limit->uniform()) return m.choose(Op::If, condition, a, b);

  Expr next = m.apply(Op::Add, m.apply(Op::Min, limit, m.integer(kUnbounded)), m.integer(1));
  if (test.op == Op::Eq) return m.where(index->ref, limit, next, a, b);
  if (test.op == Op::Ne) return m.where(index->ref, limit, next, b, a);
  const bool below = (test.op == Op::Lt || test.op == Op::Le) == index_first;
  const bool strict = test.op == Op::Lt || test.op == Op::Gt;
  return below ? m.where(index->ref, m.integer(-kUnbounded), strict ? limit : next, a, b)
               : m.where(index->ref, strict ? next : limit, m.integer(kUnbounded), a, b);
}

std::optional<BranchRegion> region_of_branch(Module& m, Expr choice, size_t i) {
  if (choice->op == Op::Where) return {{choice->ref, {(*choice)[0], (*choice)[1]}, i == 2}};
  if (choice->op != Op::If || (*choice)[0]->op < Op::Eq || (*choice)[0]->op > Op::Ge)
    return std::nullopt;
  Expr region = split_by(m, (*choice)[0], m.boolean(true), m.boolean(false));
  if (region->op != Op::Where) return std::nullopt;
  return {{region->ref, {(*region)[0], (*region)[1]}, (*region)[2]->is(1) == (i == 1)}};
}

Extent extent_of_branches(Module& module, std::span<const Expr> roots, AxisId axis) {
  return BranchExtents(module, roots, axis).of_all(roots).extent;
}

Extent period_of(Module& module, std::span<const Expr> roots, AxisId axis) {
  const auto limits = limits_in(module, roots, axis);
  // A scan may cover only a part of the period.
  const auto best = std::ranges::min_element(
      limits, {}, [](const auto& limit) { return limit.first->op == Op::Scan; });
  return best == limits.end() ? Extent{} : best->second;
}

void refuse_short_branches(Module& module, std::span<const Expr> roots, AxisId axis, Extent range) {
  BranchCheck(module, axis).run(roots, range);
}

}  // namespace fencil
