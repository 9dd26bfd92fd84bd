// Forward mode for expressions. A tangent has the same moves, choices and loops as its expression.
#pragma once

#include "frontend/derive/activity.hpp"

namespace fencil::derive {

class Tangents {
 public:
  /// `fields` has the field that holds the tangent of each varied field.
  explicit Tangents(Module& module, std::map<FieldId, FieldId> fields = {});

  /// Gives a free variable a tangent.
  void vary(Expr variable, Expr tangent);
  /// Returns null for zero.
  Expr operator()(Expr e);
  /// The same with a literal for zero.
  Expr or_zero(Expr e);

 private:
  bool is_active(Expr e);
  Expr derived(Expr e);
  Expr of_binder(Expr e);
  /// A Scan or an Iterate whose state goes on with the tangents of the active components.
  Expr with_more_states(Expr loop);

  Module& m_;
  std::map<FieldId, FieldId> fields_;
  std::map<State, Expr> variables_;
  Activity activity_;
  std::unordered_map<Expr, Expr> known_;
};

/// A Scan or an Iterate with a variable that nothing else uses.
struct OpenLoop {
  OpenLoop(Module& m, Expr loop);

  int variable;
  /// A Var for each component.
  std::vector<Expr> state;
  std::vector<Expr> starts;
  std::vector<Expr> nexts;
  /// The bounds of a Scan, or `most` and `done` of an Iterate.
  std::array<Expr, 2> head;
};

/// The slope of `e` in a free variable, or null for zero.
Expr slope_in(Module& m, Expr e, Expr variable);

}  // namespace fencil::derive
