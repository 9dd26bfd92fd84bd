// Writes parameters to .npy, netCDF and PNG files.
#pragma once

#include <filesystem>

#include "runtime/plot/plots.hpp"
#include "runtime/values/assignments.hpp"
#include "runtime/values/field_file.hpp"

namespace fencil {

class Outputs {
 public:
  /// Throws Error now for what would fail after the run.
  Outputs(const Fencil& fencil, const Assignments& requests);

  std::vector<FieldId> fields() const;

  /// Throws Error if write() would, for what the files hold now.
  void check_old_files(const std::vector<Field>& arguments) const;

  /// Replaces the files only once all of them are written. Among ranks, the first writes.
  void write(const std::vector<Field>& arguments) const;

 private:
  struct File {
    std::filesystem::path path;
    bool is_netcdf = false;
    /// By the name of the variable.
    std::vector<std::pair<std::string, FieldId>> fields;
    /// Of a picture.
    std::optional<Picks> picks;
  };

  void write_files(const std::vector<Field>& fields, const std::vector<LazyArray>& arguments) const;

  const Fencil& fencil_;
  std::map<std::filesystem::path, File> files_;
};

}  // namespace fencil
