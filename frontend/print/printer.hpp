// Writes the IR as fencil text, which elaborates to the same IR again.
#pragma once

#include "frontend/ir/program.hpp"

namespace fencil {

/// Returns the text of `program`. If `comment` is given, its result is printed as a comment above
/// each function.
std::string print(const Program& program,
                  const std::function<std::string(const Function&)>& comment = {});

/// Returns the type of a field, such as "float64[Edge, K]".
std::string print_type(const Module& module, FieldId field);

}  // namespace fencil
