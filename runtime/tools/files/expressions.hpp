// Values that are given as expressions. Each is compiled as a fencil of its own.
#pragma once

#include "runtime/io/netcdf_variables.hpp"
#include "runtime/tools/files/arguments.hpp"

namespace fencil {

/// Evaluates the expression `text` into the fields of `target`. The expression may use the file's
/// functions, the mesh's variables, and the parameters whose fields `ready` marks.
void assign_expression(const Fencil& fencil, const Parameter& target, const std::string& text,
                       const std::vector<Field>& arguments, const std::vector<bool>& ready,
                       const ValueOptions& options);

/// Opens a variable of the mesh that an expression names. Integers that include a fill value come
/// as float64, so that it can be NaN, unless `wants_integers` is set.
OpenVariable open_for_expression(const Mesh& mesh, const std::string& name, bool wants_integers);

/// Returns the field type of a mesh's variable. A second dimension is the file's vertical axis if
/// it holds levels, and otherwise the slots of a connectivity of that width. Throws Error.
syntax::Type type_of_variable(const Topology& topology, const syntax::File& file,
                              const syntax::Name& name, const OpenVariable& variable);

/// Returns `term`, rounded to `dtype` if that is a float. `file` owns the terms that this adds.
const syntax::Term* rounded_to(DType dtype, const syntax::Term* term, syntax::File& file);

bool is_mesh_variable(const Fencil& fencil, const std::string& name);

}  // namespace fencil
