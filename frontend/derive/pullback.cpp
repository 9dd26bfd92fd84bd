#include "frontend/derive/pullback.hpp"

namespace fencil::derive {

bool Pullback::is_active(const Frame& frame, Expr e) {
  return activity_(e, [&](State state) {
    const Frame* owner = &frame;
    while (owner && owner->variable != state.first) owner = owner->parent;
    return owner && owner->value && is_active(*owner->parent, owner->value);
  });
}

bool Pullback::is_bound_within(const Frame& frame, Expr e) {
  return e->uses(frame.variable) || (frame.parent && is_bound_within(*frame.parent, e));
}

bool Pullback::is_in_rounds(const Frame& frame) {
  return frame.takes_only_moved || (frame.parent && is_in_rounds(*frame.parent));
}

void Pullback::add(Frame& frame, Expr e, Term term) {
  if (!term.value || !is_active(frame, e)) return;
  if (frame.variable != kNone && !e->uses(frame.variable)) {
    if (!frame.takes_only_moved) add(*frame.parent, e, std::move(term));
    return;
  }
  if (frame.way_back && !is_bound_within(frame, e))
    return add(*frame.parent, frame.way_back(e), std::move(term));
  if (!frame.parent) close_slots(m_, term, e);
  add_term(m_, frame.pending[e].terms, std::move(term));
}

void Pullback::run(Frame& frame) {
  while (!frame.pending.empty()) {
    auto entry = frame.pending.extract(frame.pending.begin());
    Expr e = entry.key();
    Pending& pending = entry.mapped();
    const SpanScope span(m_, e->span);
    for (auto& [connectivity, terms] : pending.behind_tables) {
      for (Term& term : terms)
        add_term(m_, pending.terms, transposes_.gathered(connectivity, std::move(term)));
    }
    if (!pending.components.empty()) through_scan(e, pending.components);
    for (const Term& term : pending.terms) visit(frame, e, term);
  }
}

void Pullback::visit(Frame& frame, Expr e, const Term& term) {
  if (Expr mean = as_mean_of_ties(m_, e)) return add(frame, mean, term);
  if (through_column_sum(frame, e, term) || (frame.is_moved && leave(frame, e, term))) return;
  switch (e->op) {
    case Op::Field:
      return frame.is_moved ? deposits_.scatter(e->ref, term, destination_of(frame, e))
                            : deposits_.gather(e->ref, term);
    case Op::Var: return through_variable(frame, e, term);
    case Op::Cast: return add(frame, (*e)[0], term.with(m_.cast(term.value, (*e)[0]->dtype)));
    case Op::If:
    case Op::Select:
    case Op::Where: return through_choice(frame, e, term);
    case Op::Shift:
    case Op::At:
    case Op::Neighbor: return through_move(frame, e, term);
    case Op::Reduce: return through_reduction(frame, e, term);
    case Op::Let: return through_let(frame, e, term);
    case Op::Get:
      if ((*e)[0]->op == Op::Iterate) return through_iterate(frame, e, term);
      if (frame.parent) {
        fail_at(m_.here, "this scan cannot be differentiated where it is read",
                "assign it to a temporary first");
      }
      return add_term(m_, frame.pending[(*e)[0]].components[e->ref], term);
    default: break;
  }
  for (size_t i = 0; i < e->operands.size(); ++i) {
    if (is_active(frame, (*e)[i]))
      add(frame, (*e)[i], term.with(times_slope(m_, e, i, term.value, frame.view)));
  }
}

void Pullback::through_variable(Frame& frame, Expr e, const Term& term) {
  Frame* owner = &frame;
  while (owner->variable != e->ref) owner = owner->parent;
  add(*owner->parent, owner->value, term);
}

void Pullback::through_choice(Frame& frame, Expr e, const Term& term) {
  if (e->op != Op::Where || frame.is_moved) {
    const size_t first = e->operands.size() - 2;
    Expr holds = e->op == Op::Where
                     ? m_.where(e->ref, (*e)[0], (*e)[1], m_.boolean(true), m_.boolean(false))
                     : (*e)[0];
    for (const size_t i : {first, first + 1}) {
      Expr is_taken = i == first ? holds : m_.apply(Op::Not, {holds});
      if (!is_taken->is(0))
        add(frame, (*e)[i], term.with(only_if(m_, frame.view(is_taken), term.value)));
    }
    return;
  }
  Expr zero = zero_like(m_, e);
  Term inside = term.with(m_.where(e->ref, (*e)[0], (*e)[1], term.value, zero));
  if (!term.wrapped.has(e->ref))
    inside.box[e->ref] = overlap(m_, term.box.at(e->ref), {(*e)[0], (*e)[1]});
  add(frame, (*e)[2], inside);
  add(frame, (*e)[3], term.with(m_.where(e->ref, (*e)[0], (*e)[1], zero, term.value)));
}

void Pullback::through_reduction(Frame& frame, Expr e, const Term& term) {
  const OpenSlot slot{m_.new_variable(), e->ref, frame.is_moved};
  const auto opened = [&](size_t i) {
    return m_.substitute((*e)[i], e->variable(), {{m_.var(slot.variable, DType::Int64)}});
  };
  Term each = term.with(only_if(m_, frame.view(opened(0)), term.value));
  each.slots.push_back(slot);
  add(frame, opened(1), std::move(each));
}

void Pullback::through_let(Frame& frame, Expr e, const Term& term) {
  Expr own = m_.var(m_.new_variable(), (*e)[0]->dtype);
  Frame inner{.parent = &frame,
              .view = [&](Expr part) { return frame.view(m_.let(own->ref, (*e)[0], part)); },
              .variable = own->ref,
              .value = (*e)[0],
              .is_moved = frame.is_moved,
              .can_return = frame.can_return};
  add(inner, m_.substitute((*e)[1], e->variable(), {{own}}), term);
  run(inner);
}

}  // namespace fencil::derive
