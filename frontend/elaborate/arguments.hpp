// Fits the arguments of a call to the parameters of the fencil that is called.
#pragma once

#include "frontend/elaborate/frame.hpp"

namespace fencil::elaboration {

/// What a parameter stands for within the called fencil.
struct Argument {
  /// The caller's own fields, if the argument names fields of the parameter's type. The parameter
  /// then shows every change to them.
  std::optional<Parameter> stored;
  Value value;
};

/// Throws Error if the term does not fit the parameter, or if the parameter is assigned and the
/// term names no fields of its type.
Argument pass_argument(Frame& frame, const syntax::Parameter& parameter, const syntax::Term& term,
                       bool is_assigned);

}  // namespace fencil::elaboration
