// Reads arrays from files and from the mesh, and fits them to the parameters that they are given
// for.
#pragma once

#include "runtime/io/file_names.hpp"
#include "runtime/service/assignments.hpp"
#include "runtime/tools/files/field_file.hpp"

namespace fencil {

/// The name that a parameter has in a netCDF file: "p_0" for "p[0]".
std::string variable_name(std::string parameter);

AxisContext axis_context(const Fencil& fencil);

/// Opens a variable of the mesh. On a generated mesh, the result has no `file`. If `wanted` is a
/// floating-point type, a file's integers are converted to it, with NaN for their fill value.
OpenVariable open_mesh_variable(const Mesh& mesh, const std::string& name,
                                std::optional<DType> wanted = {});

/// Fits a variable to a parameter: it puts the dimensions in the declared order and the elements in
/// the mesh's, and converts the values where nothing is lost. The result's `dimensions` are the
/// field's axes. Throws Error, naming `origin`, if the shape or the type does not fit. A single
/// value that does not fit throws only when it is read, so the fencil must outlive the result.
LazyArray fit(const Fencil& fencil, FieldId field, const OpenVariable& open,
              const std::string& origin);

/// For each axis of the parameter, the position of its dimension or -1, by the rules for files.
/// `dimensions` have names and extents. `attributes` are those of their coordinates, each named
/// like "0:units" for the first dimension.
std::vector<int> match_dimensions(const Fencil& fencil, FieldId field,
                                  const Assignments& dimensions, const Assignments& attributes);

/// Opens "file.npy" or "file.nc:variable", and fits it to the parameter `field`.
LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value);
/// Opens a variable of the fencil's mesh, and fits it to the parameter `field`.
LazyArray read_mesh_variable(const Fencil& fencil, FieldId field, const std::string& name);

}  // namespace fencil
