// Fields in netCDF files.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// The global attribute that holds the version of the layout that write_netcdf_fields() writes.
inline constexpr const char* kFormatAttribute = "fencil_format";
inline constexpr int kFormatVersion = 1;
/// With a dimension's name after it: the global attribute that holds the name the dimension would
/// have had, had that been free. open_netcdf_variable() gives that name.
inline constexpr const char* kAxisAttributePrefix = "fencil_axis_";
/// Marks a dimension's coordinate as the indices of an axis that does not start at 0.
inline constexpr const char* kIndicesAttribute = "fencil_indices";

/// Reads a variable with the names of its dimensions. Packed values are unpacked, and fill values
/// of a floating-point result become NaN. An empty `variable` means the file's only data variable.
/// "u:time=2" picks one index of a dimension, and drops that dimension. If `wanted` is a
/// floating-point type, integers come as that.
LazyArray open_netcdf_variable(const std::filesystem::path& path, const std::string& variable,
                               std::optional<DType> wanted = {});
LazyArray open_netcdf_variable(const std::shared_ptr<const NetcdfReader>& reader,
                               const std::string& variable, std::optional<DType> wanted = {});

/// The variables that are there to describe others, by CF's and UGRID's conventions.
std::set<std::string> auxiliary_names(const NetcdfReader& file);

struct NamedArray {
  std::string name;
  /// Its `dimensions` are the fencil's axis names: "Edge", "K", "C2E", "I", ...
  LazyArray array;
};

/// Writes one file that xarray and CDO open. Dimensions are reordered as CDO wants them, and those
/// of `mesh` (which may be null) get their coordinates. `vertical` names the vertical axis.
void write_netcdf_fields(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                         const Mesh* mesh, const std::string& vertical);

}  // namespace fencil
