#include "frontend/derive/cotangents.hpp"

#include <algorithm>

#include "frontend/derive/folds.hpp"
#include "frontend/derive/periods.hpp"
#include "frontend/derive/pullback.hpp"

namespace fencil::derive {
namespace {

bool is_dense(const AxisRange& range) { return range.step->is(1) && range.width->is(1); }

/// `a` where `index` is within the range, and `b` elsewhere.
Expr within(Module& m, const AxisRange& range, Expr index, Expr a, Expr b) {
  if (!is_dense(range)) {
    Expr phase = m.apply(Op::Mod, m.apply(Op::Sub, index, range.lb), range.step);
    a = m.choose(Op::If, m.apply(Op::Lt, phase, range.width), a, b);
  }
  if (m.axes[range.axis].kind == AxisKind::Slot || index->op != Op::Index)
    return m.choose(Op::If, m.between(range.lb, index, range.ub), a, b);
  if (is_whole_location(m, range.axis, {range.lb, range.ub})) return a;
  return m.where(range.axis, range.lb, range.ub, a, b);
}

Expr within(Module& m, const Segment& segment, Expr a, Expr b) {
  for (const AxisRange& range : segment.set) a = within(m, range, m.index(range.axis), a, b);
  return a;
}

/// Zero on the sets that an assignment names for the target, and `value` elsewhere.
Expr outside_sets(Module& m, const Statement& statement, FieldId target, Expr value) {
  for (const Segment& segment : statement.segments) {
    if (!segment.is_default && std::ranges::count(segment.outputs, target, &Output::target) > 0)
      value = within(m, segment, zero_like(m, value), value);
  }
  return value;
}

/// Makes a term of a value that can be read within the bounds of `field`. It is zero already where
/// the segment's set, if there is one, leaves those bounds.
Term over_field(Module& m, FieldId field, Expr value, const Segment* segment) {
  Term term{value, bounds_of(m, field)};
  for (auto& [axis, range] : term.box) {
    const AxisRange* given = segment ? segment->range(axis) : nullptr;
    if (m.axes[axis].is_periodic) {
      term.wrapped |= AxisSet::of(axis);
    } else if (given) {
      range = {given->lb, given->ub};
    } else if (!is_whole_location(m, axis, range)) {
      term.value = m.where(axis, range.lo, range.hi, term.value, zero_like(m, value));
    }
  }
  return term;
}

bool adds_to_target(Module& m, const Statement& fold) {
  return fold.op == Op::Add && fold.value == m.field(fold.target);
}

}  // namespace

Cotangents::Cotangents(Module& module, FieldSet varied, std::map<FieldId, Expr> seeds,
                       std::map<FieldId, FieldId> gradients, TableQuery tables)
    : m_(module),
      activity_(std::move(varied)),
      transposes_(module, std::move(tables)),
      values_(std::move(seeds)),
      holders_(std::move(gradients)) {
  std::erase_if(values_, [this](const auto& entry) { return !is_varied(entry.first); });
}

FieldSet Cotangents::nonzero() const {
  FieldSet fields;
  for (const auto& entry : values_) fields.insert(entry.first);
  return fields;
}

FieldSet Cotangents::holders() const {
  FieldSet fields;
  for (const auto& entry : holders_) fields.insert(entry.second);
  return fields;
}

FieldId Cotangents::holder_of(FieldId field) {
  // See forget_resized() for these statements.
  Body resize;
  if (!holders_.contains(field)) holders_[field] = temporary_like(m_, field, "_cotangent", resize);
  return holders_.at(field);
}

Expr Cotangents::read(FieldId field) {
  if (!values_.contains(field)) return nullptr;
  Expr value = values_.at(field);
  if (value->op != Op::Field) return value;
  Expr read = read_of(m_, value->ref);
  // A temporary has more elements than a partial field.
  if (!m_.fields[value->ref].is_partial) return read;
  const AxisId location = m_.location(value->axes);
  const Extent elements = bounds_of(m_, value->ref).at(location);
  return m_.where(location, elements.lo, elements.hi, read, zero_like(m_, read));
}

FieldId Cotangents::store(FieldId field, Body& body) {
  const FieldId holder = holder_of(field);
  Expr value = read(field);
  if (std::exchange(values_[field], m_.field(holder)) != m_.field(holder))
    body.push_back(assignment(m_, holder, value ? value : zero_like(m_, m_.field(holder))));
  return holder;
}

void Cotangents::store_only(const FieldSet& fields, Body& body) {
  for (const FieldId field : fields) store(field, body);
  std::erase_if(values_, [&](const auto& entry) { return !fields.contains(entry.first); });
}

void Cotangents::forget_resized(FieldId field, Body& body) {
  values_.erase(field);
  if (!holders_.contains(field)) return;
  Statement resize{.kind = Statement::Kind::Resize, .target = holders_.at(field), .span = m_.here};
  for (const auto& [axis, range] : bounds_of(m_, field)) {
    if (m_.axes[axis].kind == AxisKind::Cartesian)
      resize.ranges.push_back({axis, range.lo, range.hi, m_.integer(1), m_.integer(1)});
  }
  body.push_back(std::move(resize));
}

/// The slot that a sparse target is written at becomes an open slot, in `value` too.
Term Cotangents::seed_of(const Statement& assignment, const Segment& segment, FieldId target,
                         Expr& value) {
  Expr seed = read(target);
  seed = segment.is_default ? outside_sets(m_, assignment, target, seed)
                            : within(m_, segment, seed, zero_like(m_, seed));
  Term term = over_field(m_, target, seed, &segment);
  for (const AxisId slots : m_.axes_of_kind(m_.field(target)->axes, AxisKind::Slot)) {
    term.slots = {{m_.new_variable(), m_.axes[slots].connectivity}};
    Expr slot = m_.var(term.slots[0].variable, DType::Int64);
    term.value = at_slot(m_, term.value, slots, slot);
    value = at_slot(m_, value, slots, slot);
  }
  return term;
}

Term Cotangents::seed_of(const Statement& fold, const Segment& segment) {
  Expr seed = values_.at(fold.target);
  Term term{seed->op == Op::Field ? read_at_bins(m_, fold, segment, seed->ref) : seed};
  for (const AxisRange& range : segment.set) {
    const AxisId axis = range.axis;
    const Extent own = {range.lb, range.ub};
    const Extent period = m_.axes[axis].is_periodic
                              ? period_in(m_, fold, segment, segment.outputs[0], axis)
                              : Extent{};
    term.box[axis] = period ? period : own;
    if (period) term.wrapped |= AxisSet::of(axis);
    if (period == own && is_dense(range)) continue;
    term.value = within(m_, range, period ? index_in_period(m_, axis, period) : m_.index(axis),
                        term.value, zero_like(m_, seed));
  }
  return term;
}

Body Cotangents::pull_back(const Statement& original) {
  const Statement statement = with_own_wraps(m_, original);
  FieldSet seeded;
  for (const FieldId target : targets_of(statement)) {
    if (values_.contains(target)) seeded.insert(target);
  }
  if (seeded.empty()) return {};
  Body body;
  Deposits deposits(m_, [&](FieldId field, Body& before) {
    return seeded.contains(field) ? kNone : store(field, before);
  });
  Pullback pullback(m_, activity_, transposes_, deposits);
  const bool folds = statement.kind == Statement::Kind::Fold;
  const bool accumulates = folds && adds_to_target(m_, statement);
  if (folds) {
    const FoldSlopes slopes(m_, statement, body);
    for (const Segment& segment : statement.segments) {
      const Term seed = seed_of(statement, segment);
      pullback.add(segment.outputs[0].value, seed.with(slopes.times(seed.value, &segment)));
    }
    const Term whole = over_field(m_, statement.target, read(statement.target), nullptr);
    if (!accumulates) pullback.add(statement.value, whole.with(slopes.times(whole.value, nullptr)));
  }
  for (const Segment& segment : folds ? std::span<const Segment>() : statement.segments) {
    for (Output output : segment.outputs) {
      if (!seeded.contains(output.target)) continue;
      const Term seed = seed_of(statement, segment, output.target, output.value);
      pullback.add(output.value, seed);
    }
  }
  pullback.run();
  update(statement, accumulates ? FieldSet() : seeded, deposits.finish(), body);
  return body;
}

void Cotangents::update(const Statement& statement, const FieldSet& cleared,
                        Deposits::Outcome deposited, Body& body) {
  const std::map<FieldId, Term>& totals = deposited.totals;
  append(body, std::move(deposited.before));
  Statement all{.span = m_.here};
  for (const auto& [field, total] : totals) {
    const FieldId holder = holder_of(field);
    Expr old = read(field);
    Ranges set;
    if (cleared.contains(field)) {
      old = overwrites(statement, field) ? nullptr : outside_sets(m_, statement, field, old);
    } else if (old && values_.at(field) == m_.field(holder)) {
      for (const auto& [axis, bounds] : bounds_of(m_, field)) {
        const Extent part = overlap(m_, total.box.at(axis), bounds);
        if (part != bounds) set[axis] = part;
      }
    }
    all.segments.push_back(segment_for(m_, holder, plus(m_, old, total.value), set));
  }
  std::ranges::move(deposited.beside, std::back_inserter(all.segments));
  if (!totals.empty()) body.push_back(std::move(all));
  append(body, std::move(deposited.after));
  for (const auto& entry : totals) values_[entry.first] = m_.field(holder_of(entry.first));

  for (const FieldId field : cleared) {
    if (totals.contains(field)) continue;
    if (overwrites(statement, field)) {
      values_.erase(field);
      continue;
    }
    const FieldId holder = store(field, body);
    for (const Segment& segment : statement.segments) {
      if (std::ranges::count(segment.outputs, field, &Output::target) == 0) continue;
      body.push_back(assignment(m_, holder, zero_like(m_, m_.field(holder))));
      body.back().segments[0].set = segment.set;
    }
  }
}

}  // namespace fencil::derive
