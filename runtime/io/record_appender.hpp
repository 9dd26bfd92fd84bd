// Appends records to a classic netCDF file in place. netCDF-C could do that too, but it counts a
// record before its values are on the disk, and also if writing them has failed.
#pragma once

#include "frontend/support/descriptor.hpp"
#include "runtime/io/lazy_array.hpp"
#include "runtime/io/named_path.hpp"
#include "runtime/io/netcdf_classic.hpp"

namespace fencil {

/// Writes `values` as a classic file stores them, from `position` on. `file` is open on `path`.
void write_classic_values(const NamedPath& path, const Descriptor& file, int64_t position,
                          const LazyArray& values);

/// Until commit() returns, the file has its old records and no other, whatever stops the process.
class RecordAppender {
 public:
  /// Locks the file. Throws Error if it is locked already, or is not a classic file.
  explicit RecordAppender(const std::filesystem::path& path);

  /// Writes one variable's part of the new record. `values` have its stored type and shape.
  void write(const std::string& variable, const LazyArray& values) const;
  /// Adds the record to the file's count, once all of it is on the disk.
  void commit() const;

 private:
  std::filesystem::path path_;
  Descriptor file_;
  ClassicRecords records_;
};

}  // namespace fencil
