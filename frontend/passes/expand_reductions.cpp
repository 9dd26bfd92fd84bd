#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

Program expand_reductions(Program program) {
  Module& m = *program.module;
  Rewriter expand(m, [&](Expr e, Rewriter& self) {
    if (e->op == Op::Neighbor) {
      const Connectivity& link = m.connectivities[e->ref];
      Expr slot = (*e)[0];
      Expr value = self((*e)[1]);
      const bool exists = slot->is_literal() && slot->attr >= 0 && slot->attr < link.first_gap;
      if (exists && value->is_literal()) return value;
    }
    if (e->op != Op::Reduce) return self.inside_of(e);

    const Op op = e->reduction();
    Expr start = m.literal(Scalar::identity(op, e->dtype));
    Expr total = start;
    for (int slot = 0; slot < m.connectivities[e->ref].width; ++slot) {
      const auto at_slot = [&](Expr part) {
        return self(m.substitute(part, e->variable(), {{m.integer(slot)}}));
      };
      Expr term = at_slot((*e)[1]);
      // 0.0 + -0.0 is +0.0, so a sum keeps its start value.
      Expr next = total == start && op != Op::Add ? term : m.apply(op, total, term);
      total = m.choose(Op::Select, at_slot((*e)[0]), next, total);
    }
    return total;
  });
  return map_expressions(std::move(program), std::ref(expand));
}

}  // namespace fencil
