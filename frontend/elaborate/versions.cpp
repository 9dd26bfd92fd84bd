#include "frontend/elaborate/versions.hpp"

#include "frontend/ir/rewriter.hpp"

namespace fencil::elaboration {

void Versions::renew(FieldId field, std::vector<Statement>& body) {
  // A parameter's first version is 0, so that most statements need no rewriting.
  const bool first = !current.contains(field) && module_.fields[field].role == FieldRole::Parameter;
  current[field] = first ? 0 : ++last_;
  body.push_back({.kind = Statement::Kind::Keep,
                  .value = module_.field(field, current[field]),
                  .span = module_.here});
}

void Versions::resolve(Statement& statement) {
  Rewriter rewriter(module_, [&](Expr e, Rewriter& self) {
    if (e->op != Op::Field) return self.operands_of(e);
    // Counters and the results of reductions have no versions, since no name outlives their values.
    const auto now = current.find(e->ref);
    if (e->attr == (now == current.end() ? 0 : now->second)) return module_.field(e->ref);
    const auto [entry, is_new] = snapshots_.try_emplace(e);
    if (is_new) {
      const FieldDecl& field = module_.fields[e->ref];
      entry->second = module_.add_field({.name = field.name + "_before",
                                         .dtype = field.dtype,
                                         .axes = field.axes,
                                         .role = FieldRole::Snapshot,
                                         .of = e->ref,
                                         .is_partial = field.is_partial});
    }
    return module_.field(entry->second);
  });
  map_expressions(statement, std::ref(rewriter));
}

void Versions::finish(std::vector<Statement>& body) const {
  std::erase_if(body, [&](const Statement& s) {
    return s.kind == Statement::Kind::Keep && !snapshots_.contains(s.value);
  });
  for (Statement& statement : body) {
    if (statement.kind == Statement::Kind::Keep)
      statement.target = snapshots_.at(std::exchange(statement.value, nullptr));
    finish(statement.then_body);
    finish(statement.else_body);
  }
}

}  // namespace fencil::elaboration
