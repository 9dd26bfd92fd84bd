// Values that are given as expressions. Each is compiled as a fencil of its own.
#pragma once

#include "runtime/values/arguments.hpp"

namespace fencil {

/// Assigns `text` to the fields of `target`. It may use the file's functions, the mesh's variables,
/// and the parameters whose fields `ready` marks.
void assign_expression(const Fencil& fencil, const Parameter& target, const std::string& text,
                       const std::vector<Field>& arguments, const std::vector<bool>& ready,
                       const ValueOptions& options);

bool is_mesh_variable(const Fencil& fencil, const std::string& name);

}  // namespace fencil
