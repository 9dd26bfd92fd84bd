// Writes parameters to .npy, netCDF and PNG files.
#pragma once

#include <filesystem>

#include "runtime/service/assignments.hpp"
#include "runtime/tools/files/history_file.hpp"
#include "runtime/tools/plot/plots.hpp"

namespace fencil {

class Outputs {
 public:
  /// Takes requests of the form parameter=file. Throws Error at once for a request that would fail
  /// after the run.
  Outputs(const Fencil& fencil, const Assignments& requests);

  std::vector<FieldId> fields() const;

  /// Throws Error if write() would fail because of what the files hold now.
  void check_old_files(const std::vector<Field>& arguments) const;

  /// Writes the outputs, and replaces the files only once all are written. Among ranks, rank 0
  /// writes.
  void write(const std::vector<Field>& arguments) const;

  /// Makes all files histories. Each also gets the scalar that holds the time, if there is one.
  void keep_time(std::optional<FieldId> clock);
  /// Throws Error if append() would fail because of what the files hold now.
  void check_histories(const std::vector<Field>& arguments, const Moment& moment, Due due) const;
  /// Adds a record to each history.
  void append(const std::vector<Field>& arguments, const Moment& moment) const;

 private:
  struct File {
    std::filesystem::path path;
    bool is_netcdf = false;
    /// Each field in the file, with the name of its variable.
    std::vector<std::pair<std::string, FieldId>> fields;
    /// The indices to show, if the file is a picture.
    std::optional<Picks> picks;

    std::vector<NamedArray> named(const std::vector<LazyArray>& arguments) const;
  };

  void write_files(const std::vector<Field>& fields, const std::vector<LazyArray>& arguments,
                   const AxisContext& context) const;

  const Fencil& fencil_;
  std::map<std::filesystem::path, File> files_;
};

}  // namespace fencil
