#include "frontend/elaborate/reach.hpp"

#include "frontend/ir/extent.hpp"

namespace fencil::elaboration {
namespace {

class Reach {
 public:
  explicit Reach(Module& module) : m_(module) {}

  Expr outermost(Expr e, AxisSet moved) {
    if (e->op == Op::At && !is_cartesian_move(e)) {
      const Extent all = shared_extent(m_, {}, e->ref);
      // The read goes under an `if`, so that asking about an element that does not exist is no
      // error.
      return and_then(m_.between(all.lo, (*e)[0], all.hi),
                      m_.rebuild(e, {(*e)[0], outermost((*e)[1], moved)}));
    }
    if (!is_move(e->op) && e->op != Op::Let) return within(e, moved);
    return and_then(within((*e)[0], moved), around(e, outermost((*e)[1], after(e, moved))));
  }

  Expr within(Expr e, AxisSet moved) {
    moved = moved & e->axes;
    std::vector<int> key = {e->id};
    for (const AxisId axis : moved) key.push_back(axis);
    Expr& known = known_[key];
    if (!known) known = find_within(e, moved);
    return known;
  }

 private:
  /// Returns the move or the Let `e`, applied to `value` instead of its last operand.
  Expr around(Expr e, Expr value) {
    if (e->op == Op::Let && !value->uses(e->variable())) return value;
    return m_.rebuild(e, {(*e)[0], value});
  }

  AxisSet after(Expr move, AxisSet moved) const {
    return is_cartesian_move(move) ? moved | AxisSet::of(move->ref) : moved;
  }

  bool is_cartesian_move(Expr e) const {
    return (e->op == Op::Shift || e->op == Op::At) && m_.axes[e->ref].kind == AxisKind::Cartesian;
  }

  /// Returns `first and then`, with `then` guarded, since it reads values that exist only where
  /// `first` holds.
  Expr and_then(Expr first, Expr then) {
    if (first->is(1) || then->is(1)) return m_.apply(Op::And, first, then);
    return m_.choose(Op::If, first, then, m_.boolean(false));
  }

  Expr find_within(Expr e, AxisSet moved) {
    if (is_cartesian_move(e) || e->op == Op::Let) {
      Expr there = within((*e)[1], after(e, moved));
      return and_then(within((*e)[0], moved), around(e, there));
    }
    if (e->op == Op::If || e->op == Op::Where) {
      std::vector<Expr> operands = e->operands;
      const std::span branches = std::span(operands).last(2);
      for (Expr& branch : branches) branch = within(branch, moved);
      Expr taken = branches[0] == branches[1] ? branches[0]
                   : e->op == Op::If
                       ? m_.choose(Op::If, operands[0], branches[0], branches[1])
                       : m_.where(e->ref, operands[0], operands[1], branches[0], branches[1]);
      return and_then(within((*e)[0], moved), taken);
    }
    Expr inside = m_.boolean(true);
    if (is_pointwise(e->op) || e->op == Op::Select) {
      for (Expr operand : e->operands) inside = m_.apply(Op::And, inside, within(operand, moved));
      return inside;
    }
    for (const AxisId axis : moved) {
      Extent extent;
      if (m_.axes[axis].kind != AxisKind::Cartesian) continue;
      for (Expr limit : limits_(e, axis))
        extent = intersect(m_, extent, extent_of_limit(m_, limit, axis));
      if (extent)
        inside = m_.apply(Op::And, inside, m_.between(extent.lo, m_.index(axis), extent.hi));
    }
    return inside;
  }

  Module& m_;
  OwnLimits limits_{m_};
  /// The results of within(), by a node's id and the axes along which the node has been moved.
  std::map<std::vector<int>, Expr> known_;
};

}  // namespace

Expr reachable(Module& module, Expr e) { return Reach(module).outermost(e, {}); }

Expr stays_inside(Module& module, Expr e) { return Reach(module).within(e, {}); }

}  // namespace fencil::elaboration
