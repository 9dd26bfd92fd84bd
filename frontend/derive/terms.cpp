#include "frontend/derive/terms.hpp"

#include <algorithm>

#include "frontend/derive/slopes.hpp"
#include "frontend/ir/column_reductions.hpp"

namespace fencil::derive {
namespace {

/// The lesser or the greater of two bounds. Those of a stencil differ only by constants.
Expr extreme_of(Module& m, Op op, Expr a, Expr b) {
  const auto split = [](Expr e) {
    const bool has_constant = e->op == Op::Add && (*e)[1]->is_literal();
    return has_constant ? std::pair((*e)[0], (*e)[1]->attr) : std::pair(e, int64_t{0});
  };
  if (split(a).first != split(b).first) return m.apply(op, a, b);
  return (split(a).second < split(b).second) == (op == Op::Min) ? a : b;
}

}  // namespace

AxisSet Term::axes() const {
  AxisSet all;
  for (const auto& entry : box) all |= AxisSet::of(entry.first);
  return all;
}

bool Term::can_join(const Term& other) const {
  const auto has_same_period = [&](AxisId axis) { return box.at(axis) == other.box.at(axis); };
  if (axes() != other.axes() || wrapped != other.wrapped || slots != other.slots) return false;
  for (const AxisId axis : wrapped) {
    if (!has_same_period(axis)) return false;
  }
  return true;
}

void Term::join(Module& m, const Term& other) {
  value = plus(m, value, other.value);
  for (auto& [axis, range] : box) range = hull(m, range, other.box.at(axis));
}

void add_term(Module& m, std::vector<Term>& terms, Term term) {
  const auto same = std::ranges::find_if(terms, [&](const Term& t) { return t.can_join(term); });
  same == terms.end() ? terms.push_back(std::move(term)) : same->join(m, term);
}

Extent hull(Module& m, Extent a, Extent b) {
  return {extreme_of(m, Op::Min, a.lo, b.lo), extreme_of(m, Op::Max, a.hi, b.hi)};
}

Extent overlap(Module& m, Extent a, Extent b) {
  return {extreme_of(m, Op::Max, a.lo, b.lo), extreme_of(m, Op::Min, a.hi, b.hi)};
}

void close_slots(Module& m, Term& term, Expr node) {
  for (size_t n = term.slots.size(); n-- > 0;) {
    const OpenSlot slot = term.slots[n];
    if (node && node->uses(slot.variable)) continue;
    term.slots.erase(term.slots.begin() + static_cast<int64_t>(n));
    const bool is_at_row =
        !slot.is_far && term.value->axes.has(m.connectivities[slot.connectivity].from);
    if (is_at_row) {
      term.value = m.reduce(Op::Add, slot.connectivity, slot.variable, m.boolean(true), term.value);
      continue;
    }
    for (const std::vector<Expr>& each :
         for_all_slots(m, {{slot}}, {std::exchange(term.value, nullptr)}))
      term.value = plus(m, term.value, each[0]);
  }
}

std::vector<std::vector<Expr>> for_all_slots(Module& m, std::span<const OpenSlot> slots,
                                             std::vector<Expr> values) {
  std::vector<std::vector<Expr>> all = {std::move(values)};
  for (const OpenSlot& slot : slots) {
    for (const std::vector<Expr>& open : std::exchange(all, {})) {
      for (int s = 0; s < m.connectivities[slot.connectivity].width; ++s) {
        for (Expr& e : all.emplace_back(open)) e = m.substitute(e, slot.variable, {{m.integer(s)}});
      }
    }
  }
  return all;
}

void sum_column(Module& m, Term& term) {
  term.value = reduce_column(m, Op::Add, term.value, term.box.extract(m.vertical).mapped());
  // The bounds of the scan are not checked where the term is zero anyway.
  term.value = m.choose(Op::If, m.boolean(true), term.value, zero_like(m, term.value));
  term.wrapped = term.wrapped - AxisSet::of(m.vertical);
}

}  // namespace fencil::derive
