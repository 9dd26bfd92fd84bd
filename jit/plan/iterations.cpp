#include "jit/plan/iterations.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/demand.hpp"

namespace fencil {
namespace {

bool is_few(Expr rounds) {
  const auto is_small = [](Expr e) {
    return e->is_literal() && e->attr >= 0 && e->attr <= kFewRounds;
  };
  switch (rounds->op) {
    case Op::Cast: return is_integer((*rounds)[0]->dtype) && is_few((*rounds)[0]);
    case Op::Min: return std::ranges::any_of(rounds->operands, is_small);
    case Op::If:
    case Op::Select:
      return is_small((*rounds)[1]) ? is_few((*rounds)[2])
                                    : is_small((*rounds)[2]) && is_few((*rounds)[1]);
    default: return is_small(rounds);
  }
}

}  // namespace

bool is_open_ended(Expr e) { return e->op == Op::Iterate && !is_few((*e)[0]); }

void confine_iterations(Module& module, std::span<Expr> roots) {
  const std::vector<Expr> before(roots.begin(), roots.end());
  KernelDemand demand(module, before, [](Expr e) { return e->op == Op::Iterate; });
  Rewriter confine(module, [&](Expr e, Rewriter& self) {
    Expr made = self.operands_of(e);
    if (e->op != Op::Iterate) return made;
    std::vector<Expr> operands = made->operands;
    operands[0] = module.choose(Op::Select, self(demand.of(e)), operands[0], module.integer(0));
    return module.rebuild(made, std::move(operands));
  });
  for (Expr& root : roots) {
    if (demand.has_target(root)) root = confine(root);
  }
}

}  // namespace fencil
