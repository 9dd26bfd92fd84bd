#include "jit/plan/index_ranges.hpp"

#include <algorithm>

namespace fencil {

std::optional<Halo> IndexRanges::of(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  std::optional<Halo> range = e->dtype == DType::Int64 ? find(e) : std::nullopt;
  if (range && (std::min(range->least, range->most) <= -kUnbounded ||
                std::max(range->least, range->most) >= kUnbounded))
    range.reset();
  return known_[e] = range;
}

std::optional<Halo> IndexRanges::find(Expr e) {
  switch (e->op) {
    case Op::Literal: return Halo{e->attr, e->attr};
    case Op::Arg: return uniforms_ ? of((*uniforms_)[e->ref]) : std::nullopt;
    case Op::Index:
      return counters_.contains(e->ref) ? std::optional(counters_.at(e->ref)) : std::nullopt;
    case Op::Lo:
    case Op::Hi: {
      const auto bounds =
          e->attr == kNone ? std::nullopt : m_.known_bounds(static_cast<FieldId>(e->attr), e->ref);
      if (!bounds) return std::nullopt;
      const int64_t bound = e->op == Op::Lo ? bounds->first : bounds->second;
      return Halo{bound, bound};
    }
    case Op::Min:
    case Op::Max: {
      const std::optional<Halo> range = of_operation(e);
      return range ? range : of_clamp(e);
    }
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::FloorDiv:
    case Op::Mod: return of_operation(e);
    default: return std::nullopt;
  }
}

std::optional<Halo> IndexRanges::of_operation(Expr e) {
  const std::optional<Halo> b = of((*e)[1]);
  const bool divides = e->op == Op::Div || e->op == Op::FloorDiv || e->op == Op::Mod;
  if (!b || (divides && std::min(b->least, b->most) < 1)) return std::nullopt;
  if (e->op == Op::Mod) return Halo{0, b->most - 1};
  const std::optional<Halo> a = of((*e)[0]);
  if (!a) return std::nullopt;
  // Each of these is monotonic in one operand while the other stands still.
  Halo all{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a->least, a->most}) {
    for (const int64_t y : {b->least, b->most}) {
      int64_t corner = 0;
      if (e->op == Op::Mul && __builtin_mul_overflow(x, y, &corner)) return std::nullopt;
      corner = apply(e->op, {DType::Int64, x}, {DType::Int64, y}).bits;
      all = all | Halo{corner, corner};
    }
  }
  return all;
}

/// Any value has a range once it is limited at both ends.
std::optional<Halo> IndexRanges::of_clamp(Expr e) {
  Expr inner = (*e)[0];
  if (inner->op != (e->op == Op::Min ? Op::Max : Op::Min)) return std::nullopt;
  const std::optional<Halo> a = of((*inner)[1]);
  const std::optional<Halo> b = of((*e)[1]);
  return a && b ? std::optional(*a | *b) : std::nullopt;
}

bool is_far_from_overflow(IndexRanges& ranges, Expr e) {
  // Each term lies within kUnbounded.
  constexpr int kMostTerms = 6;
  std::vector<Expr> pending = {e};
  for (int terms = 1; !pending.empty();) {
    Expr term = pending.back();
    pending.pop_back();
    if (term->op == Op::Index || ranges.of(term)) continue;
    if ((term->op != Op::Add && term->op != Op::Sub) || ++terms > kMostTerms) return false;
    pending.insert(pending.end(), term->operands.begin(), term->operands.end());
  }
  return true;
}

std::vector<Expr> terms_of_guard(Expr guard) {
  std::vector<Expr> terms = {guard};
  for (size_t n = 0; n < terms.size(); ++n) {
    while (terms[n]->op == Op::And) {
      Expr both = terms[n];
      terms[n] = (*both)[0];
      if (std::ranges::count(terms, (*both)[1]) == 0) terms.push_back((*both)[1]);
    }
  }
  return terms;
}

Halos counters_of(const Module& module, const Segment& segment) {
  IndexRanges ranges(module);
  const FieldId target = segment.outputs[0].target;
  Halos all;
  for (const AxisId axis : module.axes_of_kind(
           AxisSet::of(module.fields[target].axes) | segment.ranged(), AxisKind::Cartesian)) {
    auto [lb, ub] = module.known_bounds(target, axis).value_or(std::pair(-kUnbounded, kUnbounded));
    if (const AxisRange* range = segment.range(axis)) {
      if (const auto first = ranges.of(range->lb)) lb = std::clamp(first->least, lb, ub);
      if (const auto stop = ranges.of(range->ub)) ub = std::clamp(stop->most, lb, ub);
    }
    if (lb > -kUnbounded && ub < kUnbounded) all[axis] = {lb, ub - 1};
  }
  return all;
}

}  // namespace fencil
