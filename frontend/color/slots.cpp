// The passes that reconcile a file's slot order with the lattice's.
#include <algorithm>

#include "frontend/color/colorize.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil {
namespace {

/// The lookup of a connectivity whose slots are not in lattice order everywhere.
const ConnectivityLookup* irregular(const Module& m, const LookupTable& lookup, ConnectivityId id) {
  const auto found = lookup.connectivities.find(m.connectivities[id].name);
  if (m.connectivities[id].reorders != kNone || found == lookup.connectivities.end())
    return nullptr;
  return found->second.lattice_slots.empty() ? nullptr : &found->second;
}

ConnectivityId in_lattice_order(Module& m, ConnectivityId id) {
  const auto found = std::ranges::find(m.connectivities, id, &Connectivity::reorders);
  if (found != m.connectivities.end())
    return static_cast<ConnectivityId>(found - m.connectivities.begin());
  Connectivity ordered = m.connectivities[id];
  for (ordered.name += "_ordered"; m.find_connectivity(ordered.name);) ordered.name += '_';
  ordered.reorders = id;
  if (ordered.first_gap < ordered.width) ordered.first_gap = 0;
  return m.add_connectivity(std::move(ordered));
}

Expr state(Module& m, ConnectivityId id, FieldRole role, Expr slot) {
  const Connectivity& link = m.connectivities[id];
  const char* suffix = role == FieldRole::FileSlot ? "_file_slot" : "_lattice_slot";
  return m.at(link.slots, slot,
              m.field(m.derived_field(
                  {link.name + suffix, DType::UInt8, {link.from, link.slots}, role, id})));
}

/// Whether one permutation puts the rows of both connectivities in lattice order.
bool share_order(const Module& m, const LookupTable& lookup, ConnectivityId a, ConnectivityId b) {
  const auto leader = [&](ConnectivityId id) {
    const std::string& followed = irregular(m, lookup, id)->follows;
    return followed.empty() ? m.connectivities[id].name : followed;
  };
  return irregular(m, lookup, a) && irregular(m, lookup, b) && leader(a) == leader(b);
}

Expr reorder(Module& m, const LookupTable& lookup, Expr sum) {
  const int variable = sum->variable();
  bool possible = true;
  Rewriter permute(m, [&](Expr e, Rewriter& self) {
    if (!e->uses(variable)) return e;
    if (e->op == Op::Var) return m.cast(state(m, sum->ref, FieldRole::FileSlot, e), DType::Int64);
    const bool leaves =
        e->op == Op::Neighbor || (e->op == Op::At && m.axes[e->ref].kind == AxisKind::Location);
    // The slot state belongs to the element that sums, so a value that is read at another element
    // must not depend on the slot.
    if (leaves && (*e)[1]->uses(variable)) possible = false;
    if (e->op == Op::Neighbor && (*e)[0]->op == Op::Var && share_order(m, lookup, e->ref, sum->ref))
      return m.rebuild(e, in_lattice_order(m, e->ref), e->operands);
    return self.operands_of(e);
  });
  std::vector<Expr> operands = {permute((*sum)[0]), permute((*sum)[1])};
  return possible ? m.rebuild(sum, std::move(operands)) : sum;
}

Expr constant_slot(Module& m, const LookupTable& lookup, ConnectivityId id, int slot, Expr value) {
  const ConnectivityLookup* table = irregular(m, lookup, id);
  if (!table) return m.neighbor(id, m.integer(slot), value);
  uint64_t candidates = 0;
  for (const std::vector<uint64_t>& color : table->lattice_slots) candidates |= color[slot];
  Expr actual = state(m, id, FieldRole::LatticeSlot, m.integer(slot));
  Expr chosen = nullptr;
  // With `<=`, colorize can decide each test alone for a color that has fewer states.
  for (int k = m.connectivities[id].width - 1; k >= 0; --k) {
    if (!(candidates >> k & 1)) continue;
    Expr there = m.neighbor(in_lattice_order(m, id), m.integer(k), value);
    chosen = chosen ? m.choose(Op::Select, m.apply(Op::Le, actual, m.literal({DType::UInt8, k})),
                               there, chosen)
                    : there;
  }
  return chosen ? chosen : m.missing(value->dtype);
}

}  // namespace

Program regularize_slots(Program program, const LookupTable& lookup) {
  Module& m = *program.module;
  Rewriter regularize(m, [&](Expr e, Rewriter& self) {
    e = self.inside_of(e);
    return e->op == Op::Reduce && irregular(m, lookup, e->ref) ? reorder(m, lookup, e) : e;
  });
  return map_expressions(std::move(program), std::ref(regularize));
}

Program split_shifts(Program program, const LookupTable& lookup) {
  Module& m = *program.module;
  Rewriter split(m, [&](Expr e, Rewriter& self) {
    e = self.inside_of(e);
    if (e->op != Op::Neighbor) return e;
    Expr slot = (*e)[0];
    Expr chosen = m.missing(e->dtype);
    for (int k = m.connectivities[e->ref].width - 1; k >= 0; --k) {
      if (slot->is_literal() && !slot->is(k)) continue;
      chosen = m.choose(Op::Select, m.apply(Op::Eq, slot, m.integer(k)),
                        constant_slot(m, lookup, e->ref, k, (*e)[1]), chosen);
    }
    return chosen;
  });
  return map_expressions(std::move(program), std::ref(split));
}

}  // namespace fencil
