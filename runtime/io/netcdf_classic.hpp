// The length check that netCDF-C leaves out: it reads zeros past the end of a classic file.
#pragma once

#include <filesystem>

namespace fencil {

/// Throws Error if `path` cannot be read, or is a classic file (CDF-1, 2 or 5) whose header is
/// damaged or places data past its end. Any other file passes.
void check_classic_netcdf(const std::filesystem::path& path);

}  // namespace fencil
