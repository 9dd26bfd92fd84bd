// Which integers an expression of literals can be.
#pragma once

#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

struct LiteralFit {
  /// A value that it may take, and that the type does not hold.
  std::optional<std::string> misfit;
  /// Whether all of its values are known. Those of a sum over neighbors or of a scan are not.
  bool is_certain = true;
};

/// How an integer expression with no calls fits the integer type `to`.
LiteralFit fit_of(Expr e, DType to);

}  // namespace fencil::elaboration
