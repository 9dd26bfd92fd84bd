// Turns a table as a file stores it into a Table: whatever its type, orientation, first index and
// mark for a missing neighbor.
#pragma once

#include <optional>
#include <string>

#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// How a format stores its tables, unless a variable shows otherwise.
struct TableConvention {
  int first_index = 0;
  /// Which of the two dimensions runs over the elements.
  int element_axis = 0;
};

inline constexpr TableConvention kIconTables = {.first_index = 1, .element_axis = 1};
inline constexpr TableConvention kMpasTables = {.first_index = 1, .element_axis = 0};
inline constexpr TableConvention kPlainTables = {};

/// What is known about a table's two ends.
struct TableEnds {
  std::string source_dimension;
  std::optional<int64_t> sources;
  std::optional<int64_t> targets;
  /// The base connectivity that the table is, or null if its locations are not known.
  const BaseConnectivity* base = nullptr;
};

/// The format's convention, with the element axis that the file's names and extents point to.
TableConvention layout_of(const NetcdfReader& file, const NetcdfVariable& variable,
                          TableConvention convention, const TableEnds& ends);

/// Reads a table along the element axis of `layout`. MPAS stores a count of neighbors beside a
/// table, and slots past that count are marked as missing. Throws Error.
Table read_stored_table(const NetcdfReader& file, const NetcdfVariable& variable,
                        TableConvention layout, const TableEnds& ends);

/// A table of the user's own in an open file, of which any rows can be read.
class TableFile {
 public:
  struct Contents {
    int64_t rows = 0;
    int width = 0;
    std::function<Table(int64_t first, int64_t count)> read;
  };

  /// The arguments are those of read_table(). Throws Error, but only read() looks at the entries.
  TableFile(const std::string& file_and_variable, std::optional<int64_t> sources,
            std::optional<int64_t> targets);

  const std::string& path() const { return path_; }
  /// The netCDF variable, or an empty text.
  const std::string& variable() const { return variable_; }
  /// FileIdentity::everywhere, from when the file was opened.
  const std::string& identity() const { return identity_; }
  int64_t rows() const { return contents_.rows; }
  int width() const { return contents_.width; }
  Table read(int64_t first, int64_t count) const;
  Table whole() const { return read(0, rows()); }

 private:
  std::string path_;
  std::string variable_;
  std::string identity_;
  std::shared_ptr<const NetcdfReader> file_;
  Contents contents_;
  bool drops_repeats_ = false;
};

}  // namespace fencil
