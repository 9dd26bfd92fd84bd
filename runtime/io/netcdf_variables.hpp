// Opens a variable of a netCDF file by a name such as "u:time=2".
#pragma once

#include "runtime/io/conventions.hpp"

namespace fencil {

struct OpenVariable {
  std::shared_ptr<const NetcdfReader> file;
  const NetcdfVariable* variable = nullptr;
  /// The dimensions that are left after picks such as "time=2".
  std::vector<FileDimension> dimensions;
  /// The values as NetcdfReader::read() gives them, along those dimensions.
  LazyArray array;
  /// For each dimension that was picked, the position along it.
  std::map<std::string, int64_t> picks;
};

/// Opens the variable `name`. If that is empty, it opens the file's only data variable, or else
/// `namesake`. "u:time=2" picks one index of a dimension, and drops that dimension. If `wanted` is
/// a floating-point type, integers are converted to it.
OpenVariable open_netcdf_variable(std::shared_ptr<const NetcdfReader> file, std::string name,
                                  std::optional<DType> wanted = {},
                                  const std::string& namesake = {});

}  // namespace fencil
