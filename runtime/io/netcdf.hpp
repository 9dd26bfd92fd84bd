// netCDF files, in terms of Arrays. Everything here may be called from any thread, and a path is
// always a local file, never a URL.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/io/lazy_array.hpp"
#include "runtime/io/named_path.hpp"

namespace fencil {

struct Attributes {
  std::map<std::string, std::variant<std::string, Array>, std::less<>> values;

  bool contains(std::string_view name) const { return values.contains(name); }
  /// Returns an attribute's text, which is empty if the attribute is absent or numeric.
  std::string text(std::string_view name) const;
  /// The text, split at blanks.
  std::vector<std::string> words(std::string_view name) const;
  /// The first word of the text in lower case, or an empty string.
  std::string keyword(std::string_view name) const;
  /// Returns an attribute's numbers, or null if the attribute is absent or text.
  const Array* numbers(std::string_view name) const;
  /// Returns an attribute's numbers, even if they are written as text, or none if any word is not a
  /// number. A long double holds every int64 and every float64 exactly.
  std::vector<long double> exact_numbers(std::string_view name) const;
  /// The first of exact_numbers(), if there is one.
  std::optional<double> number(std::string_view name) const;

  void set_text(const std::string& name, std::string text);
  void set_number(const std::string& name, double number, DType dtype = DType::Float64);
};

struct NetcdfVariable {
  std::string name;
  /// The stored type, which is absent for text and user-defined types.
  std::optional<DType> dtype;
  std::vector<std::string> dimensions;
  std::vector<int64_t> shape;
  Attributes attributes;

  /// `dtype`, with the sign that `_Unsigned` gives it.
  DType signed_dtype() const;
  /// The numbers of an attribute that holds stored values, as signed_dtype() has them.
  std::vector<long double> stored_values(std::string_view attribute) const;
  /// The stored values that stand for "no value": `_FillValue` or the library's default for it,
  /// and `missing_value`.
  std::vector<long double> fill_values() const;
  bool is_packed() const;
  bool has_dimension(std::string_view dimension) const;
};

struct NetcdfDimension {
  std::string name;
  int64_t extent = 0;
  bool is_unlimited = false;
};

/// Removes the attributes that say how values are stored, and leaves those that say what they mean.
Attributes without_encoding(Attributes attributes);

class NetcdfHandle;

/// The root group of a file, which stays open.
class NetcdfReader {
 public:
  /// Throws Error if the file is unreadable, truncated or not netCDF.
  explicit NetcdfReader(const std::filesystem::path& path);
  ~NetcdfReader();

  /// The path as it was given.
  const std::string& name() const { return name_; }
  const Attributes& attributes() const { return attributes_; }
  const std::vector<NetcdfVariable>& variables() const { return variables_; }
  const std::vector<NetcdfDimension>& dimensions() const { return dimensions_; }
  bool has_groups() const;
  /// The library's handle, for copying what this class does not describe.
  const NetcdfHandle& handle() const { return *handle_; }
  /// The library's number for one of variables().
  int id_of(const NetcdfVariable& variable) const {
    return static_cast<int>(&variable - variables_.data());
  }
  /// Returns the variable with this name, or null if there is none.
  const NetcdfVariable* find(std::string_view variable) const;
  /// Returns the variable with this name. Throws Error if there is none.
  const NetcdfVariable& get(std::string_view variable) const;

  /// The values as they are stored, but unsigned where an attribute says so. `variable` is one of
  /// variables().
  Array read_stored(const NetcdfVariable& variable, const std::optional<Part>& part = {}) const;
  /// Returns the decoded values: unpacked, and bool where an attribute says so. In a floating-point
  /// result, fill values and invalid values are NaN. If `wanted` is a floating-point type, integers
  /// are converted to it.
  Array read(const NetcdfVariable& variable, const std::optional<Part>& part = {},
             std::optional<DType> wanted = {}) const;
  /// Whether any of the variable's values is a fill value or is invalid.
  bool has_missing_values(const NetcdfVariable& variable) const;

 private:
  std::string name_;
  std::unique_ptr<NetcdfHandle> handle_;
  Attributes attributes_;
  std::vector<NetcdfVariable> variables_;
  std::vector<NetcdfDimension> dimensions_;
};

struct NetcdfOutput {
  NetcdfVariable variable;
  /// Computes the values. It is called once, so that only one variable at a time is in memory.
  std::function<Array()> values;
  /// Instead of `values`, for a variable that is written part by part.
  std::optional<LazyArray> parts;
  /// The attributes that are removed from a kept variable of this name, which must have them.
  std::vector<std::string> dropped_attributes;
};

/// An old file that a new one starts from. All of the old file is kept but for what is listed here.
struct NetcdfRevision {
  const NetcdfReader* old = nullptr;
  std::set<std::string> dropped_variables;
  std::set<std::string> dropped_dimensions;
  std::set<std::string> dropped_attributes;
};

struct NetcdfContents {
  Attributes attributes;
  /// The variables to write. An output with the name of a kept variable must have that variable's
  /// type and dimensions. It replaces the values, and adds its own attributes.
  std::vector<NetcdfOutput> outputs;
  /// The unlimited dimension, or an empty name. It comes first in every variable that has it.
  std::string unlimited;
  NetcdfRevision revision;
};

/// Throws Error if write_netcdf() would lose something of the old file that is to be kept.
void check_netcdf(const NetcdfContents& contents);

/// Writes a whole file to `path`, which is not that of the old file. It gets the old file's format,
/// or else the oldest that holds it. A dimension has one extent throughout.
void write_netcdf(const NamedPath& path, const NetcdfContents& contents);

/// "a, b, c", cut short where it is long, for messages.
std::string list_of_names(const std::vector<std::string>& names);

}  // namespace fencil
