// Reads the header of a classic file for what netCDF-C does not tell: where the data lies. That
// library reads zeros past the end of a file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace fencil {

/// A record has one index along the unlimited dimension of each variable that has it.
struct ClassicRecords {
  int64_t count = 0;
  /// The size of that count in the header.
  int count_bytes = 0;
  /// From one record to the next.
  int64_t bytes = 0;
  /// Where each of those variables lies in the first record.
  std::map<std::string, int64_t> starts;
  /// Where each of the other variables lies.
  std::map<std::string, int64_t> fixed_starts;
};

/// Throws Error if `path` cannot be read, or is a classic file (CDF-1, 2 or 5) whose header is
/// damaged or places data past its end. Returns nothing for any other kind of file.
std::optional<ClassicRecords> check_classic_netcdf(const std::filesystem::path& path);

}  // namespace fencil
