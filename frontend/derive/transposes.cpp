#include "frontend/derive/transposes.hpp"

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::derive {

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

Term Transposes::gathered(ConnectivityId connectivity, Term term) {
  const Connectivity link = m_.connectivities[connectivity];
  const ConnectivityId back = transpose_of(connectivity);
  Expr slot = slot_of(connectivity);
  Expr own = m_.var(m_.new_variable(), DType::Int64);
  Expr source = m_.source_slot(back, own);
  // Going back and then through that slot leads to the element itself.
  Rewriter moved(m_, [&](Expr e, Rewriter& self) {
    if (e == slot) return source;
    if (!e->uses(slot->ref)) return e->axes.has(link.from) ? m_.neighbor(back, own, e) : e;
    if (e->op == Op::Neighbor && e->ref == connectivity && (*e)[0] == slot &&
        !(*e)[1]->uses(slot->ref))
      return (*e)[1];
    const bool stays = is_pointwise(e->op) || e->op == Op::If || e->op == Op::Select ||
                       (e->op == Op::Where && e->ref != link.from);
    if (!stays) return m_.let(slot->ref, source, m_.neighbor(back, own, e));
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
