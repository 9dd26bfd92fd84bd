#include "runtime/tools/repl/keywords.hpp"

#include <algorithm>

#include "frontend/support/error.hpp"

namespace fencil::session {

using syntax::Term;

std::vector<const Term*> in_declared_order(const syntax::Name& callee,
                                           std::span<const syntax::Parameter> parameters,
                                           std::span<const Term* const> given,
                                           std::deque<Term>& terms) {
  std::vector<std::string> names;
  for (const syntax::Parameter& parameter : parameters) names.push_back(parameter.name.text);
  const auto first_keyword = std::ranges::find(given, Term::Kind::Absolute, &Term::kind);
  std::vector<const Term*> ordered(given.begin(), first_keyword);
  ordered.resize(std::max(ordered.size(), names.size()));
  for (const Term* each : std::span(first_keyword, given.end())) {
    if (each->kind != Term::Kind::Absolute)
      fail_at(each->span, "an argument without a name cannot follow one with a name");
    const auto& [name, span] = each->names[0];
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      fail_at(span, fmt::format("`{}` has no parameter `{}`", callee.text, name),
              "it has " + join(names));
    const Term*& place = ordered[found - names.begin()];
    if (place) fail_at(span, fmt::format("`{}` is given two values", name));
    place = each->children[0];
  }
  for (size_t p = 0; p < names.size(); ++p) {
    if (!ordered[p])
      ordered[p] =
          &terms.emplace_back(Term{Term::Kind::Name, callee.span, {{names[p], callee.span}}});
  }
  return ordered;
}

}  // namespace fencil::session
