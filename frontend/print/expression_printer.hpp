// Prints expressions, naming what is shared so that the text is as small as the DAG.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "frontend/ir/module.hpp"

namespace fencil {

/// Hands out identifiers that differ from each other, and from keywords and axes.
class NamePool {
 public:
  explicit NamePool(const Module& module);

  void reserve(const std::string& name) { taken_.insert(name); }
  std::string fresh(std::string_view wish);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> tried_;
};

/// The names that the printed text gives to fields, to functions, and to the parameters of the
/// current function.
struct Spelling {
  std::map<FieldId, std::string> fields;
  std::map<FunctionId, std::string> functions;
  std::vector<std::string> parameters;
};

class ExpressionPrinter {
 public:
  using Bindings = std::vector<std::pair<std::string, std::string>>;

  ExpressionPrinter(Module& module, const Spelling& spelling, NamePool& names)
      : m_(module), spelling_(spelling), names_(names) {}

  /// Gives a name to each subexpression that `roots` share. Returns the names with their
  /// definitions, ordered so that each definition uses only earlier names.
  Bindings share(std::span<const Expr> roots);
  /// Prints `e`, preceded by a `let` for each shared subexpression that has no name yet.
  std::string with_lets(Expr e, std::string_view separator = " ");
  /// Prints `e`, in parentheses if it binds more loosely than `level`.
  std::string operator()(Expr e, int level = 0);
  /// Prints `e` for a context that expects an integer, where a literal needs no type.
  std::string index(Expr e, int level = 0) {
    return e->is_literal() ? untyped(e, level) : (*this)(e, level);
  }
  /// Prints, as a list, an expression that depends on the index along the slots of a connectivity.
  std::string over_slots(Expr e, AxisId slots);
  std::string range(AxisId axis, Expr lb, Expr ub);
  /// Names a variable that is free in the expressions that will be printed.
  void name_variable(int variable, const std::string& name, bool is_tuple) {
    variables_[variable] = {name, is_tuple};
  }

 private:
  struct Text {
    std::string text;
    int level;
  };

  static std::string untyped(Expr literal, int level);
  Text spell(Expr e);
  Text pointwise(Expr e);
  std::string moved(Expr e);
  std::string region(Expr e);
  std::string reduction(Expr e);
  std::string scan(Expr e);
  std::string iteration(Expr e);
  /// Prints `fn(v) -> bodies`, with a new name for `variable`.
  std::string lambda(int variable, std::span<const Expr> bodies, bool takes_tuple = false);
  std::string tuple(std::span<const Expr> parts);
  bool reads_as_list(Expr e, int variable, ConnectivityId connectivity, std::set<Expr>& seen) const;

  Module& m_;
  const Spelling& spelling_;
  NamePool& names_;
  std::unordered_map<Expr, std::string> named_;
  /// For each variable, its name and whether it is a tuple. The slot of a list has an empty name.
  std::map<int, std::pair<std::string, bool>> variables_;
};

}  // namespace fencil
