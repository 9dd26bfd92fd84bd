// Finds the integer values that an expression made of literals can take.
#pragma once

#include <optional>
#include <unordered_map>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// How the possible values of an expression fit an integer type.
struct LiteralFit {
  /// A value that the expression may take and the type cannot hold, if there is one.
  std::optional<Scalar> misfit;
  /// Whether all values of the expression are known. The values of a sum over neighbors or of a
  /// scan are not.
  bool is_certain = true;
};

/// Lists the possible values of expressions. It assumes that every choice is independent of the
/// others.
class LiteralValues {
 public:
  /// Returns how an integer expression fits the integer type `to`, or nothing if the answer depends
  /// on a call or an argument.
  std::optional<LiteralFit> fit(Expr e, DType to);

 private:
  struct Known {
    /// The possible values, in ascending order.
    std::vector<Scalar> values;
    /// Whether there were too many values, so that only the least and the largest were kept.
    bool has_gaps = false;
    bool is_certain = true;
    /// Whether the values depend on a call or an argument.
    bool is_opaque = false;
  };

  const Known& of(Expr e);
  Known find(Expr e);
  static std::vector<Scalar> results(Expr e, const Known& a, const Known& b);

  std::unordered_map<Expr, Known> known_;
};

}  // namespace fencil::elaboration
