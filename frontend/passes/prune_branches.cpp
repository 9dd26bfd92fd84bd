#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {

Program prune_branches(Program program) {
  Module& m = *program.module;
  Rewriter prune(m, [&](Expr e, Rewriter& self) {
    if (e->op != Op::If || !self((*e)[0])->is_literal()) return self.inside_of(e);
    std::vector<Expr> operands = {self((*e)[0]), m.missing(e->dtype), m.missing(e->dtype)};
    const size_t taken = operands[0]->attr ? 1 : 2;
    operands[taken] = self((*e)[taken]);
    return m.rebuild(e, std::move(operands));
  });
  return map_expressions(std::move(program), std::ref(prune));
}

}  // namespace fencil
