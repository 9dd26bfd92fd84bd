// What the statements of a fencil are elaborated in: the names that can be assigned, the versions
// of their fields, and the reductions that have been computed.
#pragma once

#include "frontend/elaborate/evaluator.hpp"
#include "frontend/elaborate/temporaries.hpp"
#include "frontend/elaborate/versions.hpp"

namespace fencil::elaboration {

/// The names of one fencil. A block puts them back as they were when it ends.
struct Variables {
  const syntax::Fencil* fencil = nullptr;
  /// The parameters that stand for fields, and the temporaries that have memory.
  std::map<std::string, Parameter> stored;
  Temporaries temporaries;
  /// The numbers in the values of the parameters. Temporaries take their ranges from these.
  std::vector<Expr> arguments;

  bool is_parameter(const std::string& name) const;
};

class Frame {
 public:
  Frame(Module& target, const syntax::File& file, const ElaborateOptions& options);

  Module& module;
  Context context;
  Dimensions dimensions;
  FencilScope scope;
  Evaluator evaluate;
  Versions versions;
  Variables variables;
  /// The reductions whose folds run on every path to the current statement.
  std::set<FieldId> computed;

  /// Evaluates a term to a number, a tuple or a list.
  Value value(const syntax::Term& term);
  /// `what` names the scalar in errors.
  Expr scalar(const syntax::Term& term, DType dtype, std::string_view what);
  /// The set is empty, which leaves out all axes, if `term` is null.
  std::vector<AxisRange> index_set(const syntax::Term* term);
  /// The fields that a target names. Throws Error if it names none.
  const Parameter& stored(const syntax::Target& target) const;

  /// Starts new versions of `fields` and of the fields that share their memory.
  void renew(std::set<FieldId> fields, std::vector<Statement>& body);
  /// Makes the names of these fields stand for their current versions.
  void rebind(const std::set<FieldId>& fields);

  /// Adds the folds behind the reductions in a value or a statement to `body`, unless they have
  /// run.
  void compute_reductions(const Value& value, std::vector<Statement>& body);
  /// Adds a statement to `body`, after the folds that it needs. It starts no new versions.
  void add(Statement statement, std::vector<Statement>& body);

 private:
  void compute_reductions(std::span<const Expr> roots, std::vector<Statement>& body);
  void infer_ranges(Statement& statement);

  const ElaborateOptions& options_;
};

}  // namespace fencil::elaboration
