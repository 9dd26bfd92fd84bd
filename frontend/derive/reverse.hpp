// Reverse mode for statements. The fencil runs as it is written, and keeps the values that it
// overwrites if the way back needs them. Then the statements are taken back, from the last to the
// first.
#pragma once

#include "frontend/derive/bodies.hpp"
#include "frontend/derive/derivative.hpp"

namespace fencil::derive {

struct ReverseTask {
  /// The cotangent of each output.
  std::map<FieldId, Expr> seeds;
  /// The parameter for the gradient of each input.
  std::map<FieldId, FieldId> gradients;
  Derivative limits;
  TableQuery tables;
};

Body with_adjoints(Module& m, const Body& body, const ReverseTask& task);

}  // namespace fencil::derive
