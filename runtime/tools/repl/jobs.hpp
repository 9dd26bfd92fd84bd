// Turns what has been typed into fencils with their arguments.
#pragma once

#include <set>
#include "runtime/tools/repl/scope.hpp"

namespace fencil::session {

struct Job {
  Fencil fencil;
  std::vector<Field> arguments;
  /// The user's name for each parameter. An expression's value has no name.
  std::vector<std::string> names;
  /// Whether the job writes a field that existed before the job.
  bool overwrites = false;
};

/// The variable that keeps the value of the last expression.
inline constexpr const char* kAnswer = "ans";

/// A term's type and bounds, found without computing the term.
struct Inspection {
  TermType type;
  /// For each number in the type, its bounds along the Cartesian axes that have any.
  std::vector<std::map<std::string, Range>> bounds;
  /// The variables whose values the bounds depend on.
  std::set<std::string> steering;
};
Inspection inspect(Scope& scope, Draft& draft, const syntax::Term& term);

/// Makes jobs. This adds declarations and new variables to the scope, and changes no existing
/// variable.
class JobMaker {
 public:
  /// `run` computes an argument that is an expression.
  JobMaker(Scope& scope, std::function<void(const Job&)> run)
      : scope_(scope), run_(std::move(run)) {}

  /// Consecutive statements become one job, and each call of a fencil another. Throws Error.
  std::vector<Job> jobs_for(std::vector<syntax::Item> items);
  /// Returns a new variable with the value of a term of `file`. `bounds` serve where the term has
  /// none.
  Variable evaluate(syntax::File file, const syntax::Term& term, const syntax::Name& name,
                    const syntax::Type& type, const Scope::Bounds& bounds);

  /// Whether running the jobs again is the same as typing the input again. It is not if the input
  /// reads a name and then makes a new variable of it, as `ans + 1` does.
  bool can_repeat() const { return can_repeat_; }

  /// Returns the item's call of a fencil, or null if the item is no such call.
  const syntax::Term* call_in(const syntax::Item& item) const;

 private:
  /// The statements by which the blocks around a statement have bound names.
  using Locals = std::vector<syntax::Statement>;

  Job statements(std::span<syntax::Item> items);
  Job call(const syntax::File& file, const syntax::Term& call);
  void create(Draft& draft, syntax::Target& target, const syntax::Type& type,
              const Inspection& found, size_t& next, const Locals& locals);
  /// Creates the variables that a statement, or any within it, assigns for the first time.
  void create_in(Draft& draft, syntax::Statement& statement, Locals locals);
  void create_targets(Draft& draft, syntax::Statement& statement, const Locals& locals);
  void create_outputs(Draft& draft, const syntax::Statement& call, const Locals& locals);
  /// Gives the calls in a block the arguments that they leave out, by their parameters' names.
  void complete_calls(syntax::Statement& statement, std::deque<syntax::Term>& terms) const;
  void add_variable(const syntax::Name& name, const Variable& variable);
  void refuse_unknown_input(const Job& job, size_t parameter, const syntax::Name& name) const;

  Scope& scope_;
  std::function<void(const Job&)> run_;
  /// For each parameter of the draft that creates a variable, that variable's name.
  std::map<std::string, std::string> created_;
  /// The variables that the jobs so far assign.
  std::set<std::string> assigned_;
  /// The names whose fields the jobs so far have been passed.
  std::set<std::string> passed_;
  bool can_repeat_ = true;
  /// Pairs of a computed argument's span and a variable that the argument has read.
  std::vector<std::pair<Span, std::string>> computed_from_;
};

/// Gives the variables that a job has assigned the coordinates of the job's other arguments.
void label_outputs(const Job& job, Scope& scope);

/// Returns the same jobs, working on copies of all the fields that they write.
std::vector<Job> on_copies(std::vector<Job> jobs);

}  // namespace fencil::session
