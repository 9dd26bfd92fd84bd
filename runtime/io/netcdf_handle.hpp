// The owner of a netCDF-C file id, and the one way into that library, which is not thread-safe.
#pragma once

#include <netcdf.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "frontend/ir/dtype.hpp"

namespace fencil {

class NetcdfHandle {
 public:
  /// Opens a file for reading, or creates one in `format` (NC_NETCDF4, ...).
  explicit NetcdfHandle(const std::filesystem::path& path, std::optional<int> format = {});
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;
  ~NetcdfHandle();

  /// Calls `function(id, args...)` under the library's lock. A failure is an Error that names the
  /// file, and `subject` unless that is empty.
  template <typename Function, typename... Args>
  void call(std::string_view subject, Function function, Args... args) const {
    const std::lock_guard lock(library_mutex());
    check(function(*id_, args...), subject);
  }

  /// What was written is not known to have arrived until this returns.
  void close();

 private:
  static std::mutex& library_mutex();
  void check(int status, std::string_view subject) const;

  std::string name_;
  bool writing_;
  std::optional<int> id_;
};

/// A bool is stored as a byte.
nc_type netcdf_type_of(DType dtype);
std::optional<DType> dtype_of_netcdf(nc_type type);

}  // namespace fencil
