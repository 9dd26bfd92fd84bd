#include "frontend/derive/periods.hpp"

#include "frontend/ir/branches.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::derive {
namespace {

Expr wrapping(Module& m, Expr root, AxisId axis, Extent period) {
  return Rewriter(m, [&](Expr e, Rewriter& self) {
    if (e->op == Op::At && e->ref == axis) {
      const Extent there = period_of(m, {{(*e)[1]}}, axis);
      return m.rebuild(e, {self((*e)[0]), wrapping(m, (*e)[1], axis, there)});
    }
    e = self.operands_of(e);
    if (!period || (e->op != Op::Index && e->op != Op::Where) || e->ref != axis) return e;
    Expr index = index_in_period(m, axis, period);
    if (e->op == Op::Index) return index;
    return m.choose(Op::If, m.between((*e)[0], index, (*e)[1]), (*e)[2], (*e)[3]);
  })(root);
}

}  // namespace

Expr index_in_period(Module& m, AxisId axis, Extent period) {
  Expr distance = m.apply(Op::Sub, m.index(axis), period.lo);
  return m.apply(Op::Add, m.apply(Op::Mod, distance, m.apply(Op::Sub, period.hi, period.lo)),
                 period.lo);
}

Extent period_in(Module& m, const Statement& statement, const Segment& segment,
                 const Output& output, AxisId axis) {
  if (statement.kind != Statement::Kind::Fold)
    return period_of(m, {{m.field(output.target), output.value}}, axis);
  std::vector<Expr> meeting;
  if (!AxisSet::of(statement.bins).has(axis)) meeting.push_back(m.field(statement.target));
  for (const Output& each : segment.outputs) meeting.push_back(each.value);
  return period_of(m, meeting, axis);
}

Statement with_own_wraps(Module& m, Statement statement) {
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
    if (!m.axes[axis].is_periodic) continue;
    for (Segment& segment : statement.segments) {
      for (Output& output : segment.outputs) {
        const Extent period = period_in(m, statement, segment, output, axis);
        output.value = wrapping(m, output.value, axis, period);
      }
    }
  }
  return statement;
}

}  // namespace fencil::derive
