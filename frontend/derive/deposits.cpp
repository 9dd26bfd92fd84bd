#include "frontend/derive/deposits.hpp"

#include <algorithm>

#include "frontend/derive/slopes.hpp"
#include "frontend/elaborate/reductions.hpp"
#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::derive {
namespace {

/// A fold needs an axis to run over, even if it has one term.
AxisId single_axis(Module& m) {
  constexpr const char* kName = "Once_";
  const std::optional<AxisId> known = m.find_axis(kName);
  return known ? *known : m.add_axis({kName});
}

/// Two statements would then both run that scan, or pass it through memory.
bool share_a_scan(std::span<const Expr> some, std::span<const Expr> others) {
  std::vector<Expr> scans = topological_order(some);
  std::erase_if(scans, [](Expr e) { return e->op != Op::Scan; });
  const std::vector<Expr> nodes = topological_order(others);
  return std::ranges::find_first_of(nodes, scans) != nodes.end();
}

}  // namespace

void Deposits::gather(FieldId field, Term term) { add_term(m_, gathered_[field], std::move(term)); }

FieldId Deposits::add_zeros(const Ranges& bounds, DType dtype) {
  const std::vector<AxisId> axes = in_usual_order(m_, Term{.box = bounds}.axes());
  const FieldId id = add_temporary(m_, {"gathered", dtype, axes}, bounds, preparations_);
  preparations_.push_back(assignment(m_, id, constant(m_, dtype, 0)));
  return id;
}

Term Deposits::read_back(FieldId sums, const Ranges& bounds) {
  Term term{m_.field(sums), bounds};
  for (const auto& [axis, range] : bounds) {
    if (m_.axes[axis].is_periodic) {
      term.wrapped |= AxisSet::of(axis);
    } else if (!is_whole_location(m_, axis, range)) {
      term.value = m_.where(axis, range.lo, range.hi, term.value, zero_like(m_, term.value));
    }
  }
  return term;
}

FieldId Deposits::accumulator_of(FieldId field) {
  // No fold can have a sparse axis, nor only some elements of a location.
  const bool is_plain = m_.axes_of_kind(m_.field(field)->axes, AxisKind::Slot).empty() &&
                        !m_.fields[field].is_partial;
  return is_plain ? accumulator_(field, preparations_) : kNone;
}

void Deposits::scatter(FieldId field, const Term& term, const Destination& destination) {
  const Ranges bounds = bounds_of(m_, field);
  const AxisSet sparse = m_.axes_of_kind(m_.field(field)->axes, AxisKind::Slot);
  if (const FieldId direct = accumulator_of(field); direct != kNone) {
    add_fold(direct, term, destination);
    return;
  }
  const int width = sparse.empty() ? 1 : m_.connectivities[m_.axes[*sparse].connectivity].width;
  for (int slot = 0; slot < width; ++slot) {
    const auto [entry, is_new] = sums_.try_emplace({field, slot});
    if (is_new) entry->second = add_zeros(bounds, term.value->dtype);
    Expr value = sparse.empty() ? term.value : at_slot(m_, term.value, *sparse, m_.integer(slot));
    add_fold(entry->second, term.with(value), destination);
  }
}

Term Deposits::scatter(const Ranges& bounds, const Term& term, const Destination& destination) {
  const FieldId sums = add_zeros(bounds, term.value->dtype);
  add_fold(sums, term, destination);
  return read_back(sums, bounds);
}

Statement Deposits::fold_of(FieldId target, const Term& term, std::vector<Expr> values) {
  std::vector<AxisRange> set;
  for (const auto& [axis, range] : term.box) set.push_back(dense_range(m_, axis, range));
  if (set.empty()) set.push_back(dense_range(m_, single_axis(m_), {m_.integer(0), m_.integer(1)}));
  Statement fold{
      .kind = Statement::Kind::Fold, .target = target, .value = m_.field(target), .span = m_.here};
  for (const std::vector<Expr>& each : for_all_slots(m_, term.slots, std::move(values)))
    fold.segments.push_back(elaboration::fold_segment(m_, set, each));
  return fold;
}

void Deposits::add_fold(FieldId target, const Term& term, const Destination& destination) {
  Term within = term;
  std::vector<AxisId> bins;
  std::vector<Expr> values = {term.value};
  for (const auto& [axis, range] : bounds_of(m_, target)) {
    Expr index = destination.at(axis);
    if (index == m_.index(axis) && m_.axes[axis].kind == AxisKind::Cartesian) {
      within.box[axis] = overlap(m_, within.box.at(axis), range);
      continue;
    }
    bins.push_back(axis);
    // A term of zero may have an index that lies outside the fields which it comes from.
    values.push_back(index == m_.index(axis)
                         ? index
                         : m_.choose(Op::If, is_nonzero(m_, term.value), index, m_.integer(0)));
  }
  folds_.push_back(fold_of(target, within, std::move(values)));
  folds_.back().bins = std::move(bins);
}

void Deposits::in_loop(FieldId counter, Extent rounds, const std::function<void()>& work) {
  Body outer = std::exchange(folds_, {});
  work();
  outer.push_back(for_loop(m_, counter, rounds, std::move(folds_)));
  folds_ = std::move(outer);
}

Expr Deposits::greatest(const Term& term, Expr count) {
  const FieldId most = add_scalar(m_, "most", DType::Int64);
  folds_.push_back(
      fold_of(most, term, {m_.choose(Op::If, is_nonzero(m_, term.value), count, m_.integer(0))}));
  folds_.back().op = Op::Max;
  folds_.back().value = m_.integer(0);
  return m_.field(most);
}

void Deposits::sum_up(FieldId field, const Term& term, Outcome& outcome) {
  Destination in_place;
  for (const AxisId axis : m_.field(field)->axes) in_place[axis] = m_.index(axis);
  std::vector<Expr> totals;
  totals.reserve(outcome.totals.size());
  for (const auto& entry : outcome.totals) totals.push_back(entry.second.value);
  // No temporary can hold a part of a period.
  const bool fits = term.slots.empty() && std::ranges::all_of(term.box, [&](const auto& entry) {
                      return !m_.axes[entry.first].is_periodic || term.wrapped.has(entry.first);
                    });
  const bool is_kept = fits && share_a_scan(totals, {{term.value}});
  const FieldId direct = is_kept ? accumulator_of(field) : kNone;
  if (direct == kNone) return scatter(field, term, in_place);
  const FieldId kept = add_temporary(
      m_, {"terms", term.value->dtype, in_usual_order(m_, term.axes())}, term.box, preparations_);
  outcome.beside.push_back(segment_for(m_, kept, term.value));
  add_fold(direct, term.with(m_.field(kept)), in_place);
  outcome.after.push_back(std::move(folds_.back()));
  folds_.pop_back();
}

Deposits::Outcome Deposits::finish() {
  Outcome outcome;
  const auto add_total = [&](FieldId field, const Term& term) {
    const auto [entry, is_new] = outcome.totals.try_emplace(field, term);
    if (!is_new) entry->second.join(m_, term);
  };
  std::vector<std::pair<FieldId, Term>> wider;
  for (auto& [field, terms] : gathered_) {
    const AxisSet own = m_.field(field)->axes;
    for (Term& term : terms) {
      if (term.axes() - own == AxisSet::of(m_.vertical) && !own.empty()) sum_column(m_, term);
      if ((term.axes() - own).empty()) {
        add_total(field, term);
      } else {
        wider.emplace_back(field, term);
      }
    }
  }
  for (const auto& [field, term] : wider) sum_up(field, term, outcome);
  for (const auto& [key, sums] : sums_) {
    const auto [field, slot] = key;
    Term term = read_back(sums, bounds_of(m_, field));
    for (const AxisId slots : m_.axes_of_kind(m_.field(field)->axes, AxisKind::Slot))
      term.value = only_if(m_, m_.apply(Op::Eq, m_.index(slots), m_.integer(slot)), term.value);
    add_total(field, term);
  }
  append(preparations_, std::move(folds_));
  outcome.before = std::move(preparations_);
  return outcome;
}

}  // namespace fencil::derive
