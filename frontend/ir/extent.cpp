#include "frontend/ir/extent.hpp"

#include <algorithm>
#include <unordered_map>

#include "frontend/ir/branches.hpp"

namespace fencil {
namespace {

bool is_limit(Expr e, AxisId axis) {
  return e->op == Op::Field || (e->op == Op::Scan && e->ref == axis && !e->is_open_scan());
}

bool moves_along(Expr e, AxisId axis) {
  return (e->op == Op::Shift || e->op == Op::At) && e->ref == axis;
}

bool shifts_within(Expr move, int64_t distance) {
  Expr amount = (*move)[0];
  return move->op == Op::Shift && !move->data_dependent() && amount->is_literal() &&
         amount->attr >= -distance && amount->attr <= distance;
}

Extent whole_axis(Module& module, AxisId axis) {
  return {module.bound(Op::Lo, kNone, axis), module.bound(Op::Hi, kNone, axis)};
}

/// The least and the greatest offset at which a node is read. An index i is valid if i + offset
/// lies in the node's extent for both.
struct Offsets {
  int64_t least = 0;
  int64_t most = 0;
};

/// Walks from the roots down, so that a field gives one constraint however often it is read.
class SharedExtent {
 public:
  SharedExtent(Module& module, AxisId axis) : module_(module), axis_(axis) {}

  /// Returns the extent that the unguarded reads of `roots` have in common. Shifts are taken into
  /// account only with `shifted`.
  Extent of(std::span<const Expr> roots, bool shifted) {
    std::unordered_map<Expr, Offsets> reached;
    for (Expr root : roots) reached[root];
    const auto reach = [&](Expr e, Offsets by) {
      Offsets& known = reached.try_emplace(e, by).first->second;
      known = {std::min(known.least, by.least), std::max(known.most, by.most)};
    };
    const std::vector<Expr> order = topological_order(roots);
    std::vector<Extent> constraints;
    for (auto it = order.rbegin(); it != order.rend(); ++it) {
      Expr e = *it;
      if (!e->axes.has(axis_) || !reached.contains(e)) continue;
      const Offsets by = reached[e];
      if (const Extent own = own_extent(module_, e, axis_)) {
        constraints.push_back(moved(own, by));
      } else if (!moves_along(e, axis_) || (e->op == Op::Shift && !shifted)) {
        for (size_t i = 0; i < e->operands.size(); ++i) {
          if (!e->guards(i)) reach((*e)[i], by);
        }
      } else if (e->op == Op::At || e->data_dependent()) {
        reach((*e)[0], by);
      } else if (const int64_t offset = (*e)[0]->attr;
                 (*e)[0]->is_literal() && offset > -kSmall && offset < kSmall) {
        reach((*e)[1], {by.least + offset, by.most + offset});
      } else if (const Extent inner = behind_run_time_shift(e)) {
        constraints.push_back(moved(inner, by));
      }
    }
    Extent extent;
    for (auto it = constraints.rbegin(); it != constraints.rend(); ++it)
      extent = intersect(module_, extent, *it);
    return extent;
  }

 private:
  static constexpr int64_t kSmall = int64_t{1} << 40;

  Extent moved(Extent extent, Offsets by) {
    return {module_.apply(Op::Add, extent.lo, module_.integer(-by.least)),
            module_.apply(Op::Add, extent.hi, module_.integer(-by.most))};
  }

  Extent behind_run_time_shift(Expr shift) {
    if (const auto found = run_time_.find(shift); found != run_time_.end()) return found->second;
    Extent extent = of({{(*shift)[1]}}, true);
    if (extent) {
      extent = {module_.apply(Op::Sub, extent.lo, (*shift)[0]),
                module_.apply(Op::Sub, extent.hi, (*shift)[0])};
    }
    return run_time_[shift] = extent;
  }

  Module& module_;
  AxisId axis_;
  std::unordered_map<Expr, Extent> run_time_;
};

}  // namespace

std::vector<Expr> OwnLimits::operator()(Expr e, AxisId axis) {
  std::vector<Expr> limits;
  for (const auto& [limit, offsets] : reads_of(e, axis)) {
    if (offsets[kFarthest]) limits.push_back(limit);
  }
  return limits;
}

const std::vector<OwnLimits::Reads>& OwnLimits::reads_of(Expr e, AxisId axis) {
  const auto [entry, is_new] = known_.try_emplace({e->id, axis});
  std::vector<Reads>& all = entry->second;
  if (!is_new || !e->axes.has(axis)) return all;
  if (e->op == Op::Field && module_.axes[axis].is_periodic) return all;
  if (is_limit(e, axis)) return all = {{e, uint64_t{1} << kFarthest}};
  for (size_t i = 0; i < e->operands.size(); ++i) {
    const bool is_moved = i == 1 && moves_along(e, axis);
    if (e->guards(i) || (is_moved && !shifts_within(e, 2 * kFarthest))) continue;
    const int64_t by = is_moved ? (*e)[0]->attr : 0;
    for (auto [limit, offsets] : reads_of((*e)[i], axis)) {
      offsets = by < 0 ? offsets >> -by : offsets << by;
      const auto same = std::ranges::find(all, limit, &Reads::limit);
      if (same == all.end()) {
        all.push_back({limit, offsets});
      } else {
        same->offsets |= offsets;
      }
    }
  }
  return all;
}

Extent extent_of_limit(Module& module, Expr limit, AxisId axis) {
  if (limit->op == Op::Scan) return {(*limit)[0], (*limit)[1]};
  const FieldId owner = module.bounds_owner(limit->ref, axis);
  return {module.bound(Op::Lo, owner, axis), module.bound(Op::Hi, owner, axis)};
}

Extent own_extent(Module& module, Expr e, AxisId axis) {
  if (e->op == Op::Neighbor && module.connectivities[e->ref].from == axis)
    return whole_axis(module, axis);
  if (e->op == Op::Field && module.fields[e->ref].unbounded.has(axis)) return {};
  return is_limit(e, axis) ? extent_of_limit(module, e, axis) : Extent{};
}

Extent intersect(Module& module, Extent a, Extent b) {
  if (!a || !b) return a ? a : b;
  return {module.apply(Op::Max, a.lo, b.lo), module.apply(Op::Min, a.hi, b.hi)};
}

Extent shared_extent(Module& module, std::span<const Expr> roots, AxisId axis) {
  const bool is_cartesian = module.axes[axis].kind == AxisKind::Cartesian;
  if (!is_cartesian && std::ranges::none_of(module.fields, &FieldDecl::is_partial))
    return whole_axis(module, axis);
  SharedExtent analysis(module, axis);
  Extent range = analysis.of(roots, false);
  if (module.axes[axis].is_periodic) return range ? range : period_of(module, roots, axis);
  if (!range) range = extent_of_branches(module, roots, axis);
  if (!range) return is_cartesian ? range : whole_axis(module, axis);
  if (is_cartesian) range = intersect(module, range, analysis.of(roots, true));
  refuse_short_branches(module, roots, axis, range);
  return range;
}

}  // namespace fencil
