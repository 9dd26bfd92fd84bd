// Evaluates terms to values.
#pragma once

#include "frontend/elaborate/instances.hpp"
#include "frontend/elaborate/names.hpp"

namespace fencil::elaboration {

class Evaluator {
 public:
  /// Refuses a file whose definitions are recursive.
  Evaluator(Context& context, const syntax::File& file, Dimensions& dimensions,
            const FencilScope& scope, bool keep_functions);

  /// Evaluates a term of a statement, with the names that the fencil has bound so far.
  Value operator()(const syntax::Term& term) { return evaluate(term, {nullptr, scope_.now()}); }

 private:
  struct Local;
  struct Environment {
    std::shared_ptr<const Local> locals;
    /// The time at which names are looked up in the FencilScope. It is 0 in a definition, which
    /// sees none of the fencil's names.
    int time = 0;
  };

  /// The cached results of one function. Without a cache, a chain of functions that each call the
  /// next twice would take exponential time. An entry keeps its arguments alive, because its key
  /// holds the addresses of the functions among them.
  using Memory = std::unordered_map<std::vector<int64_t>, std::pair<Values, Value>, WordsHash>;

  const syntax::Definition* definition_of(const syntax::Name& use) const;
  void refuse_recursion() const;
  Value evaluate(const syntax::Term& term, const Environment& environment);
  Values evaluate_all(std::span<const syntax::Term* const> terms, const Environment& environment);
  std::optional<Value> find_value(const syntax::Name& use, const Environment& environment);
  Value look_up(const syntax::Name& name, const Environment& environment, bool is_called = false);
  Value define(const syntax::Definition& definition);
  std::function<Value(Values)> closure(const syntax::Term& lambda, const Environment& environment);
  Value operation(const syntax::Term& term, const Environment& environment);
  Value call(const syntax::Term& term, const Environment& environment);
  Value bracket(const syntax::Term& term, const Environment& environment);
  Value index_set(const syntax::Term& term, const Environment& environment);

  Context& context_;
  Dimensions& dimensions_;
  const FencilScope& scope_;
  bool keep_functions_;
  Instances instances_;
  std::map<std::string, Value> builtins_;
  std::map<std::string, const syntax::Definition*> definitions_;
  std::map<std::string, Value> defined_;
  std::set<std::string> fencils_;
  std::deque<Memory> memories_;
  int depth_ = 0;
  int64_t steps_ = 0;
};

/// Keeps the name of `term` for reports.
void note_name(Module& module, const syntax::Name& name, const syntax::Term& term);

}  // namespace fencil::elaboration
