#include "frontend/ir/rewriter.hpp"

#include <algorithm>

namespace fencil {

Expr Rewriter::operator()(Expr e) {
  if (const auto found = done_.find(e); found != done_.end()) return found->second;
  const SpanScope scope(module_, e->span);
  Expr result = rule_(e, *this);
  done_.emplace(e, result);
  return result;
}

Expr Rewriter::operands_of(Expr e) {
  std::vector<Expr> operands = e->operands;
  for (Expr& operand : operands) operand = (*this)(operand);
  return module_.rebuild(e, std::move(operands));
}

Expr Rewriter::inside_of(Expr e) {
  e = operands_of(e);
  if (e->op != Op::Call) return e;
  if (!functions_.contains(e->ref)) {
    Function function = module_.functions[e->ref];
    Expr before = function.body;
    function.body = (*this)(before);
    functions_[e->ref] =
        function.body == before ? e->ref : module_.add_function(std::move(function));
  }
  return module_.call(functions_[e->ref], e->operands);
}

Rewriter call_inliner(Module& module) {
  return {module, [&module](Expr e, Rewriter& self) {
            if (e->op != Op::Call) return self.operands_of(e);
            std::vector<Expr> arguments = e->operands;
            for (Expr& argument : arguments) argument = self(argument);
            // Going through a call with inlined arguments finds the work already done for it.
            if (arguments != e->operands) return self(module.call(e->ref, arguments));
            Rewriter bind(module, [&](Expr node, Rewriter& inner) {
              return node->op == Op::Arg ? arguments[node->ref] : inner.operands_of(node);
            });
            return bind(self(module.functions[e->ref].body));
          }};
}

}  // namespace fencil
