#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

Program contract(Program program) {
  Module& m = *program.module;
  Rewriter fuse(m, [&](Expr e, Rewriter& self) {
    e = self.inside_of(e);
    if ((e->op != Op::Add && e->op != Op::Sub) || !is_float(e->dtype)) return e;
    Expr a = (*e)[0];
    Expr b = (*e)[1];
    // x - x must stay 0.
    if (a == b) return e;
    const auto signed_by_op = [&](Expr x) { return e->op == Op::Sub ? m.apply(Op::Neg, {x}) : x; };
    if (b->op == Op::Mul) return m.apply(Op::Fma, {signed_by_op((*b)[0]), (*b)[1], a});
    if (a->op == Op::Mul) return m.apply(Op::Fma, {(*a)[0], (*a)[1], signed_by_op(b)});
    return e;
  });
  return map_expressions(std::move(program), std::ref(fuse));
}

}  // namespace fencil
