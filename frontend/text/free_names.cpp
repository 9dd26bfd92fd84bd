#include "frontend/text/free_names.hpp"

#include <map>
#include <set>

namespace fencil {

std::vector<syntax::Name> free_names(const syntax::Term& term) {
  using syntax::Term;
  struct Step {
    const Term* term;
    /// 0 visits the term; +1 and -1 bring its names into scope and out of it.
    int scope;
  };
  std::vector<syntax::Name> found;
  std::set<std::string> reported;
  std::map<std::string, int> bound;
  std::vector<Step> pending = {{&term, 0}};
  while (!pending.empty()) {
    const auto [at, scope] = pending.back();
    pending.pop_back();
    if (scope != 0) {
      for (const syntax::Name& name : at->names) bound[name.text] += scope;
    } else if (at->kind == Term::Kind::Lambda || at->kind == Term::Kind::Let) {
      pending.insert(pending.end(), {{at, -1}, {at->children.back(), 0}, {at, +1}});
      if (at->kind == Term::Kind::Let) pending.push_back({at->children[0], 0});
    } else {
      for (const syntax::Name& name : at->names) {
        if (bound[name.text] == 0 && reported.insert(name.text).second) found.push_back(name);
      }
      for (auto child = at->children.rbegin(); child != at->children.rend(); ++child)
        pending.push_back({*child, 0});
    }
  }
  return found;
}

}  // namespace fencil
