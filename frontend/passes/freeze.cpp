#include "frontend/ir/rewriter.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {
namespace {

std::vector<Statement> without_dead_branches(std::vector<Statement> body) {
  std::vector<Statement> live;
  for (Statement& statement : body) {
    statement.then_body = without_dead_branches(std::move(statement.then_body));
    statement.else_body = without_dead_branches(std::move(statement.else_body));
    if (statement.kind == Statement::Kind::If && statement.value->is_literal()) {
      std::ranges::move(statement.value->attr ? statement.then_body : statement.else_body,
                        std::back_inserter(live));
    } else {
      live.push_back(std::move(statement));
    }
  }
  return live;
}

}  // namespace

Program freeze_scalars(Program program, const std::map<FieldId, Scalar>& values) {
  if (values.empty()) return program;
  Module& m = *program.module;
  Rewriter freeze(m, [&](Expr e, Rewriter& self) {
    return e->op == Op::Field && values.contains(e->ref) ? m.literal(values.at(e->ref))
                                                         : self.inside_of(e);
  });
  program = map_expressions(std::move(program), std::ref(freeze));
  program.body = without_dead_branches(std::move(program.body));
  return program;
}

}  // namespace fencil
