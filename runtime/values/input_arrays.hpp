// Reads arrays from files and from the mesh, and fits them to the parameters that they are given
// for.
#pragma once

#include "runtime/fencil.hpp"
#include "runtime/io/file_names.hpp"
#include "runtime/values/field_file.hpp"

namespace fencil {

AxisContext axis_context(const Fencil& fencil);

/// A variable of the mesh. A generated one has no `file`. If `wanted` is a floating-point type,
/// integers come as that, with NaN for their fill value.
OpenVariable open_mesh_variable(const Mesh& mesh, const std::string& name,
                                std::optional<DType> wanted = {});

/// Puts the dimensions in the declared order and the elements in the mesh's, and converts the
/// values where nothing is lost. The result's `dimensions` are the field's axes. Throws Error,
/// naming `origin`, if the array does not fit. For a value that does not, the result throws when it
/// is read, so the fencil must outlive it.
LazyArray fit(const Fencil& fencil, FieldId field, const OpenVariable& open,
              const std::string& origin);

/// Opens "file.npy" or "file.nc:variable", and fits it.
LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value);
/// The same for a variable of the fencil's mesh.
LazyArray read_mesh_variable(const Fencil& fencil, FieldId field, const std::string& name);

}  // namespace fencil
