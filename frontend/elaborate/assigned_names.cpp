#include "frontend/elaborate/assigned_names.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fencil::elaboration {
namespace {

void add_target_names(const syntax::Target& target, std::set<std::string>& names) {
  if (target.components.empty()) names.insert(target.name.text);
  for (const syntax::Target& part : target.components) add_target_names(part, names);
}

}  // namespace

AssignedNames::Found AssignedNames::in(std::span<const syntax::Statement> block) {
  Found found;
  for (const syntax::Statement& statement : block) add(statement, false, found);
  return found;
}

void AssignedNames::add(const syntax::Statement& statement, bool is_in_loop, Found& found) {
  using enum syntax::Statement::Kind;
  const syntax::Statement::Kind kind = statement.kind;
  std::set<std::string> names;
  if (kind == Assign || kind == With || kind == Fold) add_target_names(statement.target, names);
  if (kind == Call) refuse_recursion(statement);
  for (size_t n = 0; kind == Call && n < callee(statement).parameters.size(); ++n) {
    if (!assigns(statement, n) || n >= statement.arguments.size()) continue;
    if (const auto target = as_target(*statement.arguments[n])) names.insert(target->name.text);
  }
  if (is_in_loop || kind == Fold || kind == Call) found.stored.insert(names.begin(), names.end());
  found.all.merge(names);
  for (const auto* block : {&statement.then_body, &statement.else_body}) {
    for (const syntax::Statement& inner : *block)
      add(inner, is_in_loop || kind == For || kind == While, found);
  }
}

const syntax::Fencil& AssignedNames::callee(const syntax::Statement& call) const {
  const syntax::Name& name = call.target.name;
  std::vector<std::string> names;
  for (const syntax::Fencil& fencil : file_.fencils) {
    if (fencil.name.text == name.text) return fencil;
    names.push_back(fencil.name.text);
  }
  const bool is_function = std::ranges::any_of(
      file_.definitions, [&](const auto& each) { return each.name.text == name.text; });
  const std::string guess = is_function ? "" : suggest(name.text, names);
  fail_at(name.span, fmt::format("there is no fencil `{}`", name.text),
          guess.empty() ? "only a fencil can be called as a statement; assign the value of a "
                          "function, as in `u <- f(x);`"
                        : guess);
}

bool AssignedNames::assigns(const syntax::Statement& call, size_t n) {
  return assigned_by(call).all.contains(callee(call).parameters[n].name.text);
}

const AssignedNames::Found& AssignedNames::assigned_by(const syntax::Statement& call) {
  const syntax::Fencil& fencil = callee(call);
  const auto [entry, is_new] = by_fencil_.try_emplace(&fencil);
  if (is_new) entry->second = in(fencil.body);
  if (!entry->second) {
    fail_at(call.span, fmt::format("`{}` calls itself through this call", fencil.name.text),
            "there is no recursion; repeat statements with `for` or `while`");
  }
  return *entry->second;
}

std::optional<syntax::Target> as_target(const syntax::Term& term) {
  using enum syntax::Term::Kind;
  if (term.kind == Name) return syntax::Target{.name = term.names[0], .span = term.span};
  if (term.kind != Bracket || term.children.size() != 2 || term.children[1]->kind != Literal)
    return std::nullopt;
  std::optional<syntax::Target> target = as_target(*term.children[0]);
  if (!target) return target;
  target->subscripts.push_back(term.children[1]->value.bits);
  target->span = term.span;
  return target;
}

}  // namespace fencil::elaboration
