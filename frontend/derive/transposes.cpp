#include "frontend/derive/transposes.hpp"

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::derive {
namespace {

/// Whether the node takes its operands at its own position along `location`.
bool stays(Expr e, AxisId location) {
  return is_pointwise(e->op) || e->op == Op::If || e->op == Op::Select || e->op == Op::Let ||
         (e->op == Op::Where && e->ref != location);
}

}  // namespace

ConnectivityId Transposes::transpose_of(ConnectivityId connectivity) {
  const auto [entry, is_new] = transposes_.try_emplace(connectivity, kNone);
  if (!is_new) return entry->second;
  const Connectivity link = m_.connectivities[connectivity];
  const std::string name = link.name + std::string(elaboration::kTransposed);
  if (const std::optional<ConnectivityId> known = m_.find_connectivity(name))
    return entry->second = m_.connectivities[*known].is_transposed ? *known : kNone;
  const TableShape shape = tables_({name, m_.axes[link.to].name, m_.axes[link.from].name, true});
  if (shape.width > elaboration::kWidestTranspose || m_.find_axis(name)) return kNone;
  return entry->second = m_.add_connectivity({.name = name,
                                              .from = link.to,
                                              .to = link.from,
                                              .width = shape.width,
                                              .first_gap = shape.first_gap,
                                              .is_transposed = true});
}

Expr Transposes::slot_of(ConnectivityId connectivity) {
  Expr& slot = slots_[connectivity];
  if (!slot) slot = m_.var(m_.new_variable(), DType::Int64);
  return slot;
}

Expr Transposes::through_slot(ConnectivityId connectivity, Expr known, Expr value) {
  return Rewriter(m_, [&](Expr e, Rewriter& self) {
    // A value without variables may be worth a stage of its own, which the slot would prevent.
    if (e->free.empty() && e->op != Op::Let) return e;
    if (e->op == Op::Neighbor && e->ref == connectivity && (*e)[0] == known)
      return m_.neighbor(connectivity, slot_of(connectivity), (*e)[1]);
    return stays(e, m_.connectivities[connectivity].from) ? self.operands_of(e) : e;
  })(value);
}

Term Transposes::gathered(ConnectivityId connectivity, Term term) {
  const Connectivity link = m_.connectivities[connectivity];
  const ConnectivityId back = transpose_of(connectivity);
  Expr slot = slot_of(connectivity);
  Expr own = m_.var(m_.new_variable(), DType::Int64);
  Expr source = m_.source_slot(back, own);
  const auto at_source = [&](Expr e) {
    if (e->op != Op::Reduce) return m_.let(slot->ref, source, m_.neighbor(back, own, e));
    // A sum is computed at the source for each constant slot, and the element picks one of those.
    Expr picked = nullptr;
    for (int n = link.width; n-- > 0;) {
      Expr each = m_.neighbor(back, own, m_.substitute(e, slot->ref, {{m_.integer(n)}}));
      Expr is_it = m_.apply(Op::Eq, source, m_.integer(n));
      picked = picked ? m_.choose(Op::Select, is_it, each, picked) : each;
    }
    return picked;
  };
  // Going back and then through that slot leads to the element itself.
  Rewriter moved(m_, [&](Expr e, Rewriter& self) {
    if (e == slot) return source;
    if (!e->uses(slot->ref)) return e->axes.has(link.from) ? m_.neighbor(back, own, e) : e;
    if (e->op == Op::Neighbor && e->ref == connectivity && (*e)[0] == slot &&
        !(*e)[1]->uses(slot->ref))
      return (*e)[1];
    if (!stays(e, link.from)) return at_source(e);
    if (e->op == Op::Let) {
      Expr bound = m_.var(m_.new_variable(), (*e)[0]->dtype);
      return m_.let(bound->ref, self((*e)[0]),
                    self(m_.substitute((*e)[1], e->variable(), {{bound}})));
    }
    // The test for the neighbor has become true.
    e = self.operands_of(e);
    return e->op == Op::If && (*e)[0]->is(1) && (*e)[1]->is_literal() ? (*e)[1] : e;
  });
  term.value = m_.reduce(Op::Add, back, own->ref, m_.neighbor(back, own, m_.boolean(true)),
                         moved(term.value));
  term.box.erase(link.from);
  term.box[link.to] = {m_.integer(0), m_.bound(Op::Hi, kNone, link.to)};
  for (OpenSlot& open : term.slots) open.is_far = true;
  return term;
}

}  // namespace fencil::derive
