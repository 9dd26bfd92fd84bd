// Writes over a netCDF file that exists, and loses nothing else that it holds.
#pragma once

#include "runtime/io/netcdf.hpp"

namespace fencil {

/// A field on its way to a file.
struct NewVariable {
  std::string name;
  /// Its `dimensions` are the fencil's axis names.
  LazyArray array;
  /// For each of those, the dimension of an old variable that it stands for. Nothing if they do not
  /// correspond, or if another is longer than 1.
  std::function<std::optional<std::vector<int>>(const LazyArray& old)> match;
};

class OldNetcdf {
 public:
  /// `path` need not exist, or be netCDF.
  explicit OldNetcdf(const std::filesystem::path& path);

  bool exists() const { return file_ != nullptr; }

  /// Whether the fields go into variables that it has, and otherwise make a new file. Throws Error
  /// if neither keeps its other data.
  bool is_updated_by(const std::vector<NewVariable>& fields) const;
  /// Writes a copy of it to `draft`, with the values of the fields.
  void update(const std::filesystem::path& draft, const std::vector<NewVariable>& fields) const;

  /// Throws Error if it has more than the grid file `draft`, unless fencil generated it.
  void check_replaced_by_grid(const std::filesystem::path& draft) const;

 private:
  bool is_own() const;
  std::optional<std::vector<int>> place_of(const NewVariable& field) const;
  std::vector<std::string> lost_to(const std::vector<NewVariable>& fields) const;
  void refuse_if_any(std::vector<std::string> lost, const std::string& remedy) const;

  std::shared_ptr<const NetcdfReader> file_;
};

}  // namespace fencil
