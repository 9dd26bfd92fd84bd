#include "runtime/run/read_patterns.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "runtime/run/evaluator.hpp"

namespace fencil {
namespace {

using Base = IndexPattern::Base;

/// Beyond so many patterns of one value, or terms of one pattern, the indices count as unknown.
constexpr size_t kMostPatterns = 16;

bool is_near(int64_t offset) { return -kFarDistance < offset && offset < kFarDistance; }

/// The axis along which a move leads, or along which a Where or a Scan has its range.
AxisId axis_steered_at(const Module& m, Expr e) {
  if (e->op == Op::Neighbor) return m.connectivities[e->ref].to;
  return is_move(e->op) || e->op == Op::Where || e->op == Op::Scan ? e->ref : kNone;
}

/// Where operand `n` of `e` is needed along `axis`, if `e` is needed at `pattern`.
IndexPattern pattern_below(const Module& m, Expr e, size_t n, AxisId axis, IndexPattern pattern) {
  if (!(*e)[n]->axes.has(axis)) return {};
  if (axis_steered_at(m, e) != axis || e->op == Op::Where || (is_move(e->op) && n == 0))
    return pattern;
  Expr amount = (*e)[0];
  if (e->op == Op::At) pattern = {Base::Zero};
  if (e->op == Op::Scan || e->op == Op::Neighbor || !amount->uniform() ||
      pattern.base == Base::Unknown || pattern.terms.size() == kMostPatterns)
    return {Base::Unknown};
  if (amount->is_literal() && is_near(amount->attr)) {
    pattern.least += amount->attr;
    pattern.most += amount->attr;
  } else {
    pattern.terms.push_back(amount);
  }
  return pattern;
}

void add_pattern(std::vector<IndexPattern>& all, IndexPattern pattern) {
  if (all.size() >= kMostPatterns) pattern = {Base::Unknown};
  for (IndexPattern& known : all) {
    if (known.base != pattern.base || known.terms != pattern.terms) continue;
    known.least = std::min(known.least, pattern.least);
    known.most = std::max(known.most, pattern.most);
    return;
  }
  all.push_back(std::move(pattern));
}

void find_reads(const Module& m, std::span<const Expr> roots, int segment, AxisId axis,
                std::vector<AxisRead>& reads) {
  std::unordered_map<Expr, std::vector<IndexPattern>> needed;
  for (Expr root : roots) add_pattern(needed[root], {});
  const std::vector<Expr> order = topological_order(roots);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    Expr e = *node;
    for (const IndexPattern& pattern : std::exchange(needed[e], {})) {
      if (e->op == Op::Field && e->axes.has(axis)) reads.push_back({segment, e->ref, pattern});
      for (size_t n = 0; n < e->operands.size(); ++n)
        add_pattern(needed[(*e)[n]], pattern_below(m, e, n, axis, pattern));
    }
  }
}

}  // namespace

const std::vector<FieldId>& ReadPatterns::fields() {
  if (!fields_) fields_ = fields_in(expressions_of(*statement_));
  return *fields_;
}

const std::vector<AxisRead>& ReadPatterns::along(AxisId axis) {
  if (const auto known = reads_.find(axis); known != reads_.end()) return known->second;
  std::vector<AxisRead> reads;
  Statement controls = {
      .segments = statement_->segments, .value = statement_->value, .ranges = statement_->ranges};
  for (int n = 0; Segment & segment : controls.segments) {
    std::vector<Expr> values;
    for (const Output& output : std::exchange(segment.outputs, {})) values.push_back(output.value);
    find_reads(environment_->module(), values, n++, axis, reads);
  }
  // A fold that starts from its own target reads only the elements that it writes.
  if (controls.value && !controls.value->uniform()) controls.value = nullptr;
  find_reads(environment_->module(), expressions_of(controls), kNone, axis, reads);
  return reads_[axis] = std::move(reads);
}

AxisSet ReadPatterns::steered_by(Expr scalar) {
  if (const auto known = steered_.find(scalar); known != steered_.end()) return known->second;
  std::unordered_set<Expr> dependent = {scalar};
  const auto depends = [&](Expr e) { return dependent.contains(e); };
  AxisSet axes;
  for (Expr e : topological_order(expressions_of(*statement_))) {
    if (std::ranges::none_of(e->operands, depends)) continue;
    dependent.insert(e);
    const AxisId axis = axis_steered_at(environment_->module(), e);
    if (axis != kNone && (depends((*e)[0]) || (!is_move(e->op) && depends((*e)[1]))))
      axes |= AxisSet::of(axis);
  }
  return steered_[scalar] = axes;
}

std::optional<Run> ReadPatterns::offsets_of(const IndexPattern& pattern) const {
  if (pattern.base == Base::Unknown) return std::nullopt;
  int64_t sum = 0;
  for (Expr term : pattern.terms) {
    const int64_t value = evaluate(*environment_, term).bits;
    if (!is_near(value)) return std::nullopt;
    sum += value;
  }
  return Run{pattern.least + sum, pattern.most + sum + 1};
}

int64_t ReadPatterns::distance(FieldId field, AxisId axis, Run computed) {
  int64_t farthest = 0;
  for (const AxisRead& read : along(axis)) {
    if (read.field != field) continue;
    const std::optional<Run> offsets = offsets_of(read.indices);
    if (!offsets) return kFarDistance;
    const Run from = read.indices.base == Base::Zero ? computed : Run{0, 1};
    farthest = std::max({farthest, offsets->stop - 1 - from.start, from.stop - 1 - offsets->start});
  }
  return std::min(farthest, kFarDistance);
}

AxisSet ReadPatterns::entangled() {
  if (entangled_) return *entangled_;
  const Module& m = environment_->module();
  AxisSet axes;
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
    if (m.axes[axis].kind != AxisKind::Cartesian) axes |= AxisSet::of(axis);
  }
  for (Expr e : topological_order(expressions_of(*statement_))) {
    if (e->op == Op::Where || e->op == Op::Scan) axes |= AxisSet::of(e->ref);
    if (is_move(e->op) && !(*e)[0]->uniform())
      axes |= (*e)[0]->axes | AxisSet::of(axis_steered_at(m, e));
  }
  return entangled_.emplace(axes);
}

bool ReadPatterns::is_inside(const AxisRead& read, AxisId axis,
                             std::span<const ResolvedSet> sets) const {
  const bool follows = read.indices.base == Base::Position;
  const bool wraps = follows && environment_->module().axes[axis].is_periodic;
  const std::optional<Run> offsets = wraps ? Run{0, 1} : offsets_of(read.indices);
  if (!offsets) return false;
  const Range has = environment_->bounds(read.field, axis);
  const auto fits = [&](int64_t first, int64_t last) {
    return has.lb <= first + offsets->start && last + offsets->stop <= has.ub;
  };
  if (read.segment == kNone) return !follows && fits(0, 0);
  return std::ranges::all_of(sets, [&](const ResolvedSet& resolved) {
    if (std::cmp_not_equal(resolved.segment, read.segment)) return true;
    return follows ? fits(resolved.along(axis).lb, resolved.along(axis).last()) : fits(0, 0);
  });
}

bool ReadPatterns::stay_inside(std::span<const ResolvedSet> before,
                               std::span<const ResolvedSet> now, AxisSet steered) {
  const std::optional<AxisSet> moved = moved_axes(before, now);
  if (!moved || !((*moved | steered) & entangled()).empty()) return false;
  for (const AxisId axis : *moved | steered) {
    for (const AxisRead& read : along(axis)) {
      if (!is_inside(read, axis, now)) return false;
    }
  }
  return true;
}

std::optional<AxisSet> moved_axes(std::span<const ResolvedSet> before,
                                  std::span<const ResolvedSet> now) {
  if (!std::ranges::equal(before, now, {}, &ResolvedSet::segment, &ResolvedSet::segment))
    return std::nullopt;
  AxisSet moved;
  for (size_t n = 0; n < now.size(); ++n) {
    for (size_t d = 0; d < now[n].set.size(); ++d) {
      if (before[n].set[d] != now[n].set[d]) moved |= AxisSet::of(now[n].axes[d]);
    }
  }
  return moved;
}

}  // namespace fencil
