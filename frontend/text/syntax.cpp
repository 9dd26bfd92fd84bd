#include "frontend/text/syntax.hpp"

#include <set>

namespace fencil::syntax {
namespace {

void add_callees(const std::vector<Statement>& block, std::set<std::string>& names) {
  for (const Statement& statement : block) {
    if (statement.kind == Statement::Kind::Call) names.insert(statement.target.name.text);
    add_callees(statement.then_body, names);
    add_callees(statement.else_body, names);
  }
}

}  // namespace

const Fencil* File::default_fencil() const {
  if (fencils.size() == 1) return fencils.data();
  std::vector<const Fencil*> own;
  std::vector<const Fencil*> imported;
  for (const Fencil& each : fencils)
    (each.name.span.source->is_imported ? imported : own).push_back(&each);
  std::vector<const Fencil*>& candidates = own.empty() ? imported : own;
  if (candidates.size() == 1) return candidates[0];
  std::set<std::string> called;
  for (const Fencil* each : candidates) add_callees(each->body, called);
  std::erase_if(candidates, [&](const Fencil* each) { return called.contains(each->name.text); });
  return candidates.size() == 1 ? candidates[0] : nullptr;
}

}  // namespace fencil::syntax
