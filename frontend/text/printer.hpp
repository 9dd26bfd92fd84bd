// Writes the IR as fencil text, which elaborates to the same IR again.
#pragma once

#include "frontend/ir/program.hpp"

namespace fencil {

/// `comment`, if given, says something about each function in a line above it.
std::string print(const Program& program,
                  const std::function<std::string(const Function&)>& comment = {});

/// "float64[Edge, K]"
std::string print_type(const Module& module, FieldId field);

}  // namespace fencil
