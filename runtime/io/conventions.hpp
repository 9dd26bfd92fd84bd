// What a netCDF file says about its dimensions and variables, by the conventions of CF, of UGRID
// and of fencil's own files.
#pragma once

#include <set>

#include "runtime/io/netcdf.hpp"

namespace fencil {

/// The global attribute that holds the version of the layout of fencil's field files.
inline constexpr const char* kFormatAttribute = "fencil_format";
inline constexpr int kFormatVersion = 1;
/// This prefix and a dimension's name make the global attribute that names the dimension's axis.
inline constexpr const char* kAxisAttributePrefix = "fencil_axis_";
/// Marks a dimension's coordinate as the indices of an axis that does not start at 0.
inline constexpr const char* kIndicesAttribute = "fencil_indices";
/// Marks a variable that fencil wrote only to describe fields. Its text is the variable's name.
inline constexpr const char* kGeneratedAttribute = "fencil_coordinate";
/// ICON's global attribute for the identity of a grid.
inline constexpr const char* kUuidAttribute = "uuidOfHGrid";

/// CF's kinds of axis, in the order in which CDO wants a variable to have them.
enum class AxisRole : uint8_t { None, T, Z, Y, X };

/// What a coordinate's attributes say that it measures.
AxisRole role_of(const Attributes& attributes);

/// What the name of a dimension suggests: time, levels or nothing.
AxisRole role_by_name(const std::string& dimension);

/// The length in metres of a unit such as "km" or "feet". Nothing for any other text.
std::optional<double> metres_per(std::string_view units);

struct FileDimension {
  std::string name;
  /// The fencil's axis that was written along the dimension, if its name is not the dimension's.
  std::string axis;
  int64_t extent = 0;
  /// The index of the dimension's first entry.
  int64_t first = 0;
  /// The variable with the dimension's name, or null.
  const NetcdfVariable* coordinate = nullptr;
  AxisRole role = AxisRole::None;
  /// Whether the role comes from attributes. Otherwise it is a guess from the name.
  bool is_role_stated = false;
  /// Whether the dimension looks like a sequence of records: it is unlimited, or has times.
  bool has_records = false;

  bool is_time() const { return role == AxisRole::T || (role == AxisRole::None && has_records); }
};

/// Throws Error if the file is of a later version of fencil's format.
void check_format(const NetcdfReader& file);

/// Describes the dimension `name`, which the file must have. Throws Error if its indices are
/// broken.
FileDimension describe_dimension(const NetcdfReader& file, const std::string& name);

/// Whether a variable has the type and the attributes of fencil's indices, whatever its values.
bool looks_like_indices(const NetcdfVariable& variable);
/// Whether a variable is the coordinate that fencil makes of an axis's indices.
bool holds_indices(const NetcdfReader& file, const NetcdfVariable& variable);

/// Whether fencil wrote a variable only to describe fields, so that it may be dropped with them.
bool is_generated(const NetcdfReader& file, const NetcdfVariable& variable);

/// The names of the variables that only describe other variables.
std::set<std::string> auxiliary_names(const NetcdfReader& file);

/// The uuid of the grid that the file says it belongs to, or an empty string.
std::string grid_uuid(const NetcdfReader& file);
/// Whether two uuids name different grids. It is false if either is empty.
bool are_other_grids(const std::string& uuid, const std::string& other);

}  // namespace fencil
