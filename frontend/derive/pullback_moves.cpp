// The members of Pullback that take a term back through a move.
#include <algorithm>

#include "frontend/derive/pullback.hpp"
#include "frontend/ir/branches.hpp"

namespace fencil::derive {
namespace {

/// The indices along a Cartesian axis at which a value can be read. The result may be absent.
Extent readable_range(Module& m, OwnLimits& limits, Expr e, AxisId axis) {
  if (m.axes[axis].is_periodic) return period_of(m, {{e}}, axis);
  Extent range;
  for (Expr limit : limits(e, axis)) range = intersect(m, range, extent_of_limit(m, limit, axis));
  try {
    return range ? range : shared_extent(m, {{e}}, axis);
  } catch (const Error&) {
    // Its branches have no range in common.
    return {};
  }
}

}  // namespace

void Pullback::through_move(Frame& frame, Expr e, Term term) {
  if (e->op != Op::Neighbor && m_.axes[e->ref].kind == AxisKind::Slot)
    return into_sparse_field(frame, e, std::move(term));
  if (!frame.is_moved && !is_in_rounds(frame) && !is_bound_within(frame, (*e)[1])) {
    if (e->op == Op::Neighbor && through_table(frame, e, term)) return;
    const bool has_inverse = e->op != Op::Neighbor && (*e)[0]->uniform() &&
                             (e->op == Op::Shift ? through_shift(e, term) : through_jump(e, term));
    if (has_inverse) return add(frame, (*e)[1], std::move(term));
  }
  const auto moved = [&](Expr part) {
    if (e->op == Op::Neighbor) return m_.neighbor(e->ref, (*e)[0], part);
    return e->op == Op::Shift ? m_.shift(e->ref, (*e)[0], part) : m_.at(e->ref, (*e)[0], part);
  };
  if (e->op == Op::Neighbor)
    term.value = only_if(m_, frame.view(moved(m_.boolean(true))), term.value);
  const bool can_return = frame.can_return && is_bound_within(frame, (*e)[1]) &&
                          (e->op == Op::Neighbor ? transposes_.exists(e->ref) : (*e)[0]->uniform());
  Frame there{.parent = &frame,
              .view = [&](Expr part) { return frame.view(moved(part)); },
              .is_moved = true,
              .can_return = can_return,
              .way_back = can_return ? View(moved) : View()};
  add(there, (*e)[1], std::move(term));
  run(there);
}

bool Pullback::through_shift(Expr e, Term& term) {
  term.value = m_.shift(e->ref, m_.apply(Op::Neg, {(*e)[0]}), term.value);
  if (term.wrapped.has(e->ref)) return true;
  Extent& range = term.box.at(e->ref);
  range = {m_.apply(Op::Add, range.lo, (*e)[0]), m_.apply(Op::Add, range.hi, (*e)[0])};
  return true;
}

bool Pullback::through_jump(Expr e, Term& term) {
  const AxisId axis = e->ref;
  if (m_.axes[axis].kind != AxisKind::Cartesian || m_.axes[axis].is_periodic) return false;
  if (term.box.contains(axis) && axis != m_.vertical) return false;
  if (term.box.contains(axis)) sum_column(m_, term);
  const Extent& only = term.box[axis] = {(*e)[0], m_.apply(Op::Add, (*e)[0], m_.integer(1))};
  term.value = m_.where(axis, only.lo, only.hi, term.value, zero_like(m_, e));
  return true;
}

bool Pullback::through_table(Frame& frame, Expr e, Term term) {
  const Connectivity& link = m_.connectivities[e->ref];
  Expr value = (*e)[1];
  if (!value->axes.has(link.to)) {
    Expr is_present = frame.view(m_.neighbor(e->ref, (*e)[0], m_.boolean(true)));
    add(frame, value, term.with(only_if(m_, is_present, term.value)));
    return true;
  }
  if (!transposes_.exists(e->ref)) return false;
  const bool needs_slot = (*e)[0]->op == Op::Var && value->uses((*e)[0]->ref);
  Expr slot = transposes_.slot_of(e->ref);
  if ((*e)[0]->is_literal()) term.value = transposes_.through_slot(e->ref, (*e)[0], term.value);
  term = with_slot(frame, std::move(term), (*e)[0], slot, needs_slot ? kNone : link.width);
  close_slots(m_, term, value);
  add_term(m_, root_.pending[value].behind_tables[e->ref], std::move(term));
  return true;
}

void Pullback::into_sparse_field(Frame& frame, Expr e, Term term) {
  Expr field = (*e)[1];
  expect(field->op == Op::Field, "only a field has a sparse axis");
  const int width = m_.connectivities[m_.axes[e->ref].connectivity].width;
  term = with_slot(frame, std::move(term), (*e)[0], m_.index(e->ref), width);
  if (frame.is_moved || is_in_rounds(frame))
    return deposits_.scatter(field->ref, term, destination_of(frame, field));
  close_slots(m_, term, nullptr);
  deposits_.gather(field->ref, std::move(term));
}

Term Pullback::with_slot(Frame& frame, Term term, Expr slot, Expr wanted, int width) {
  const auto open = std::ranges::find_if(term.slots, [&](const OpenSlot& each) {
    return slot->op == Op::Var && each.variable == slot->ref &&
           m_.connectivities[each.connectivity].width == width;
  });
  if (frame.parent || open == term.slots.end()) {
    term.value = only_if(m_, m_.apply(Op::Eq, wanted, frame.view(slot)), term.value);
    return term;
  }
  term.value = m_.substitute(term.value, slot->ref, {{wanted}});
  term.slots.erase(open);
  return term;
}

Destination Pullback::destination_of(const Frame& frame, Expr e) {
  Destination destination;
  for (const AxisId axis : e->axes - m_.axes_of_kind(e->axes, AxisKind::Slot))
    destination[axis] = frame.view(m_.index(axis));
  return destination;
}

bool Pullback::leave(const Frame& frame, Expr e, const Term& term) {
  // Within the frame, each way to a field through further moves would be a fold of its own.
  const auto branches_out = [&](Expr node) {
    const bool is_sparse = node->op == Op::At && m_.axes[node->ref].kind == AxisKind::Slot;
    return ((is_move(node->op) && !is_sparse) || node->op == Op::Get) && activity_(node);
  };
  if (!e->free.empty() || is_move(e->op) ||
      std::ranges::none_of(topological_order({{e}}), branches_out))
    return false;
  const Destination destination = destination_of(frame, e);
  Ranges bounds;
  for (const auto& [axis, index] : destination) {
    if (m_.axes[axis].kind == AxisKind::Location) {
      bounds[axis] = {m_.integer(0), m_.bound(Op::Hi, kNone, axis)};
    } else {
      const bool stays =
          index == m_.index(axis) && (!m_.axes[axis].is_periodic || term.wrapped.has(axis));
      bounds[axis] = stays ? term.box.at(axis) : readable_range(m_, limits_, e, axis);
    }
    if (!bounds[axis]) return false;
  }
  add(root_, e, deposits_.scatter(bounds, term, destination));
  return true;
}

}  // namespace fencil::derive
