// Takes the state of a run up again from a netCDF file.
#pragma once

#include "runtime/tools/files/arguments.hpp"

namespace fencil {

/// Collective. As make_arguments(), but a parameter takes the last record of its namesake in `path`
/// if it is an output, or has no other value. Expressions still see the outputs' first `values`, so
/// that they give what they gave in the first run. Throws Error if the file lacks an output that
/// the fencil reads before it writes it.
std::vector<Field> restart_arguments(const Fencil& fencil, const std::string& path,
                                     const Assignments& values, const ValueOptions& options,
                                     const std::map<FieldId, Field>& bound);

}  // namespace fencil
