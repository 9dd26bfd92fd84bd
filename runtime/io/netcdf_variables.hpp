// Opens a variable of a netCDF file by a name such as "u:time=2".
#pragma once

#include "runtime/io/conventions.hpp"

namespace fencil {

struct OpenVariable {
  std::shared_ptr<const NetcdfReader> file;
  const NetcdfVariable* variable = nullptr;
  /// Those that are left after the picks.
  std::vector<FileDimension> dimensions;
  /// The values as NetcdfReader::read() gives them, along those dimensions.
  LazyArray array;
};

/// An empty `name` means the file's only data variable. "u:time=2" picks one index of a dimension,
/// and drops that dimension. If `wanted` is a floating-point type, integers come as that.
OpenVariable open_netcdf_variable(std::shared_ptr<const NetcdfReader> file, std::string name,
                                  std::optional<DType> wanted = {});

}  // namespace fencil
