// The owner of a netCDF-C file id, and the one way into that library, which is not thread-safe.
#pragma once

#include <netcdf.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/support/descriptor.hpp"
#include "runtime/io/lazy_array.hpp"
#include "runtime/io/named_path.hpp"

namespace fencil {

class NetcdfHandle {
 public:
  /// Opens a file for reading, or creates one in `format` (NC_NETCDF4, ...).
  explicit NetcdfHandle(const NamedPath& named, std::optional<int> format = {});
  struct CopyOf {
    std::filesystem::path original;
  };
  /// Creates a copy of a netCDF-4 file, to which more can then be written.
  NetcdfHandle(const NamedPath& named, const CopyOf& copy);
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;
  ~NetcdfHandle();

  /// Calls `function(id, args...)` under the library's lock. A failure is an Error that names the
  /// file, and `subject` unless that is empty.
  template <typename Function, typename... Args>
  void call(std::string_view subject, Function function, Args... args) const {
    const auto lock = enter_library();
    check(function(*id_, args...), subject);
  }

  /// Reads a part of the variable `id`. Throws Error if the file has changed since it was opened.
  void read(std::string_view subject, int id, const Part& part, void* values) const;

  /// The file's id, for the functions that take two files. It may be used only within a call().
  int id() const { return *id_; }
  /// NC_FORMAT_CLASSIC and so on.
  int format() const;
  bool is_netcdf4() const;

  /// Closes the file. Written data is not known to have arrived until this returns.
  void close();

 private:
  struct Fingerprint {
    /// The start of the header, the size and the time of the last write.
    std::string contents;
    /// The path, the number of links, the permissions and the owner.
    std::string entry;
    /// The time of the last change, which no program can set back. It moves with `entry` too, so it
    /// proves a write only while `entry` stays the same.
    std::pair<int64_t, int64_t> changed;
  };

  Fingerprint fingerprint() const;
  static std::unique_lock<std::mutex> enter_library();
  void check(int status, std::string_view subject) const;
  void check_unchanged() const;
  void open_image(const std::filesystem::path& original);

  std::filesystem::path path_;
  std::string name_;
  bool writing_;
  /// After a failed write HDF5 cannot close its file, and crashes the process at exit. So a
  /// netCDF-4 file is built in memory, and close() writes it out.
  bool in_memory_ = false;
  std::optional<int> id_;
  /// The descriptor of a file that is being read, through which changes to the file are noticed.
  std::optional<Descriptor> opened_;
  Fingerprint fingerprint_;
};

/// A part of a variable, as the library takes it. Neither list is empty, even for a scalar.
struct Slab {
  explicit Slab(const Part& part)
      : start(part.start.begin(), part.start.end()), count(part.shape.begin(), part.shape.end()) {
    start.push_back(0);
    count.push_back(1);
  }

  std::vector<size_t> start;
  std::vector<size_t> count;
};

/// A bool is stored as a byte.
nc_type netcdf_type_of(DType dtype);
std::optional<DType> dtype_of_netcdf(nc_type type);

}  // namespace fencil
