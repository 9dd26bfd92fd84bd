// Which integers an expression of literals can be.
#pragma once

#include <optional>
#include <unordered_map>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

struct LiteralFit {
  /// A value that it may take, and that the type does not hold.
  std::optional<Scalar> misfit;
  /// Whether all of its values are known. Those of a sum over neighbors or of a scan are not.
  bool is_certain = true;
};

/// Takes every choice to be independent of the others.
class LiteralValues {
 public:
  /// How an integer expression fits the integer type `to`. Nothing if that depends on a call or an
  /// argument.
  std::optional<LiteralFit> fit(Expr e, DType to);

 private:
  struct Known {
    /// Ascending.
    std::vector<Scalar> values;
    /// They were too many, and only the least and the largest are kept.
    bool has_gaps = false;
    bool is_certain = true;
    bool is_opaque = false;
  };

  const Known& of(Expr e);
  Known find(Expr e);
  static std::vector<Scalar> results(Expr e, const Known& a, const Known& b);

  std::unordered_map<Expr, Known> known_;
};

}  // namespace fencil::elaboration
