// Writes parameters to .npy, netCDF and PNG files.
#pragma once

#include <filesystem>
#include <set>

#include "runtime/plot/plots.hpp"
#include "runtime/values/assignments.hpp"

namespace fencil {

class Outputs {
 public:
  /// Throws Error now for what would fail after the run. `inputs` are the netCDF files that have
  /// been read.
  Outputs(const Fencil& fencil, const Assignments& requests, const std::set<std::string>& inputs);

  std::vector<FieldId> fields() const;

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

  void check_old_contents(const File& file, const std::set<std::string>& inputs) const;
  void write_files(const std::vector<Field>& fields, const std::vector<LazyArray>& arguments) const;

  const Fencil& fencil_;
  std::map<std::filesystem::path, File> files_;
};

}  // namespace fencil
