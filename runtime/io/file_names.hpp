// Tells which file a word such as "state.nc:u:time=2" names, and of which kind it is.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fencil {

/// Whether a file exists and has the signature of netCDF, whatever its name.
bool is_netcdf_file(const std::filesystem::path& path);

/// Whether a file has HDF5's signature after a block of other bytes, as that format allows.
bool has_user_block(const std::filesystem::path& path);

struct NetcdfName {
  std::string path;
  /// What follows the path and a colon, such as "u:time=2". It may be empty.
  std::string variable;
};

/// Splits "FILE" or "FILE:VARIABLE", where the path may hold colons itself. Returns nothing unless
/// the file is a netCDF file, or has the suffix of one.
std::optional<NetcdfName> as_netcdf(const std::string& word);

/// Whether `word` names a .npy file, or a netCDF file or its variable.
bool names_a_file(const std::string& word);

}  // namespace fencil
