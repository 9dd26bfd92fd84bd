#include "frontend/derive/folds.hpp"

#include <ranges>

#include "frontend/derive/slopes.hpp"

namespace fencil::derive {

Expr read_at_bins(Module& m, const Statement& fold, const Segment& segment, FieldId field) {
  Ranges bounds = bounds_of(m, field);
  Expr read = m.field(field);
  Expr is_inside = m.boolean(true);
  std::vector<std::pair<int, Expr>> pinned;
  AxisSet moved;
  for (size_t n = 0; n < fold.bins.size(); ++n) {
    if (segment.outputs[1 + n].value != m.index(fold.bins[n])) moved |= AxisSet::of(fold.bins[n]);
  }
  for (size_t n = 0; n < fold.bins.size(); ++n) {
    const AxisId axis = fold.bins[n];
    Expr index = segment.outputs[1 + n].value;
    if (!moved.has(axis)) continue;
    const Extent range = bounds.extract(axis).mapped();
    if (!m.axes[axis].is_periodic)
      is_inside = m.apply(Op::And, is_inside, m.between(range.lo, index, range.hi));
    // Each index is that of the term's own position, wherever the other moves lead.
    if (!(index->axes & (moved - AxisSet::of(axis))).empty())
      index = m.var(pinned.emplace_back(m.new_variable(), index).first, DType::Int64);
    read = m.at(axis, index, read);
  }
  for (const auto& [variable, index] : pinned) read = m.let(variable, index, read);
  Expr zero = zero_like(m, read);
  if (!moved.empty()) {
    is_inside = m.choose(Op::If, m.boolean(true), is_inside, m.boolean(false));
    read = m.choose(Op::If, is_inside, read, zero);
  }
  for (const auto& [axis, range] : bounds) {
    if (!m.axes[axis].is_periodic && !is_whole_location(m, axis, range))
      read = m.where(axis, range.lo, range.hi, read, zero);
  }
  return read;
}

void add_fold_like(Module& m, Statement fold, FieldId target, Op op,
                   const std::function<Expr(const Segment*)>& value_for, Body& body) {
  Expr start = value_for(nullptr);
  for (Segment& segment : fold.segments) segment.outputs[0].value = value_for(&segment);
  fold.target = target;
  fold.op = op;
  fold.value = start->uniform() ? start : m.field(target);
  if (fold.value != start) body.push_back(assignment(m, target, start));
  body.push_back(std::move(fold));
}

FoldSlopes::FoldSlopes(Module& m, const Statement& fold, Body& body) : m_(m), fold_(fold) {
  if (fold.op == Op::Add) return;
  const bool multiplies = fold.op == Op::Mul;
  const DType dtype = fold.value->dtype;
  result_ = refold(
      fold.op, "_folded",
      [&](const Segment* segment) {
        Expr term = term_of(segment);
        return multiplies ? m.choose(Op::Select, is_nonzero(m, term), term, constant(m, dtype, 1))
                          : term;
      },
      body);
  count_ = refold(
      Op::Add, "_count",
      [&](const Segment* segment) {
        Expr counted = multiplies ? constant(m, dtype, 0) : read(result_, segment);
        return m.cast(m.apply(Op::Eq, term_of(segment), counted), dtype);
      },
      body);
}

FieldId FoldSlopes::refold(Op op, std::string_view suffix,
                           const std::function<Expr(const Segment*)>& f, Body& body) const {
  const FieldId target = temporary_like(m_, fold_.target, suffix, body);
  add_fold_like(m_, fold_, target, op, f, body);
  return target;
}

Expr FoldSlopes::term_of(const Segment* segment) const {
  return segment ? segment->outputs[0].value : fold_.value;
}

Expr FoldSlopes::read(FieldId field, const Segment* segment) const {
  return segment ? read_at_bins(m_, fold_, *segment, field) : m_.field(field);
}

Expr FoldSlopes::times(Expr change, const Segment* segment) const {
  if (fold_.op == Op::Add) return change;
  Expr term = term_of(segment);
  Expr result = read(result_, segment);
  Expr count = read(count_, segment);
  Expr one = constant(m_, term->dtype, 1);
  if (fold_.op != Op::Mul) {
    return scaled(m_, only_if(m_, m_.apply(Op::Eq, term, result), change),
                  m_.apply(Op::Div, one, m_.apply(Op::Max, count, one)));
  }
  // The slope is the product of all other terms, so none of those may be zero.
  Expr is_zero = m_.apply(Op::Not, {is_nonzero(m_, term)});
  return scaled(m_, only_if(m_, m_.apply(Op::Eq, count, m_.cast(is_zero, term->dtype)), change),
                m_.choose(Op::Select, is_zero, result, m_.apply(Op::Div, result, term)));
}

}  // namespace fencil::derive
