// The rule for writing to a netCDF file that exists: a write changes only the variables that it
// names, and none of those loses a dimension or a record along time. All else stays, or the write
// is refused.
#pragma once

#include "runtime/tools/files/field_file.hpp"

namespace fencil {

/// Opens the file that a write would replace. Returns null if `path` does not exist or is empty.
/// Throws Error if the file cannot be read.
std::shared_ptr<const NetcdfReader> open_old_file(const std::filesystem::path& path);

/// Throws Error unless the grid may replace the file at `path`: the grid must have every variable
/// of that file. Then copies into `grid` the global attributes that users have added.
void fit_grid_to_old_file(NetcdfContents& grid, const std::filesystem::path& path);

struct AxisFit {
  /// For each index of the axis, its position along the dimension.
  Order order;
  /// Why the axis does not fit, which is empty if it does.
  std::string conflict;
};

/// How an axis of a field fits a dimension of the file. `attributes` are those of its variable.
AxisFit fit_axis(const NetcdfReader& file, const AxisContext& context, const NamedArray& field,
                 size_t axis, const FileDimension& dimension, const Attributes& attributes);

/// Decides what becomes of each variable and dimension of the old file.
class OldFile {
 public:
  /// A dimension that stays, and along which an axis can be written.
  struct Place {
    std::string dimension;
    /// For each index of the axis, its position along the dimension.
    Order order;
    /// The UGRID index set that gives this order to a variable that joins the dimension, if any.
    std::string index_set;
  };

  /// The variable that a field replaces.
  struct Target {
    /// The old variable, or null if the field is new to the file.
    const NetcdfVariable* variable = nullptr;
    /// For each axis of the field, the position of its dimension in the variable, if it has one.
    std::vector<int> positions;
    /// For each axis, its old dimension, or nothing if it needs a new one.
    std::vector<std::optional<Place>> places;
    /// Whether the variable's `grid_mapping` still applies.
    bool keeps_projection = true;
  };

  /// Throws Error if the write would break the rule above. `fields` and `context` must outlive this
  /// object.
  OldFile(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
          const AxisContext& context);

  /// The old file, or null if there is none.
  const NetcdfReader* file() const { return file_.get(); }
  /// Whether the file is new, or was written by fencil.
  bool is_fencils() const { return !file_ || file_->attributes().contains(kFormatAttribute); }
  const NetcdfRevision& revision() const { return revision_; }
  const Target& target(size_t field) const { return targets_[field]; }

  /// The name that the inputs or the mesh's file have for the axis's dimension, or an empty string.
  std::string usual_name(size_t field, size_t axis) const;
  /// The name that the axis's new dimension must take over from the old one, or an empty string.
  std::string inherited_name(size_t field, size_t axis) const;
  /// Whether the new file keeps an old variable or dimension of this name.
  bool keeps(const std::string& name) const;
  /// Whether the old `dimension` is unlimited. With no name, whether any kept dimension is.
  bool is_unlimited(const std::string& dimension = {}) const;
  /// The kept auxiliary coordinates that have no dimension outside `dimensions`.
  std::vector<std::string> coordinates_within(const std::vector<std::string>& dimensions) const;

  /// Lets the field's variable be defined anew.
  void drop_target(size_t field) { revision_.dropped_variables.insert(fields_[field].name); }

 private:
  void find_target(const NamedArray& field);
  void check_grid();
  /// Keeps or releases each dimension of the field's old variable.
  void settle(size_t field);
  /// Finds old dimensions for the axes that the old variable lacks. All fields must be settled.
  void join_dimensions(size_t field);
  std::optional<Place> find_place(size_t field, size_t axis) const;
  /// The attributes by which the file's variables say where data on these dimensions lies.
  Attributes attributes_along(const std::vector<std::string>& dimensions) const;
  /// What the file says of the points at the field's places.
  std::shared_ptr<const Labels> old_labels(size_t field) const;
  /// The axes along which the field's coordinates or projection contradict `old`, with the causes.
  std::map<std::string, std::string> misplaced_axes(size_t field, const Labels& old) const;
  /// Whether a new file would describe the axis otherwise than an earlier run has.
  bool is_outdated(size_t field, size_t axis, const Labels& old) const;
  /// Releases a dimension that the axis does not fit, or refuses the write.
  void give_up(size_t field, size_t axis, const FileDimension& dimension,
               const std::string& conflict);
  void check_records(size_t field, size_t axis, const FileDimension& dimension) const;
  bool may_be_horizontal(const std::string& dimension) const;
  /// The variables that need the dimension as it is.
  std::vector<std::string> in_the_way_of(const std::string& dimension) const;
  void release(const std::string& dimension);
  bool is_named(const std::string& variable) const;
  [[noreturn]] void refuse(const std::string& field, const std::string& cause) const;

  std::shared_ptr<const NetcdfReader> file_;
  const std::vector<NamedArray>& fields_;
  const AxisContext& context_;
  DimensionMatcher matcher_;
  std::vector<Target> targets_;
  NetcdfRevision revision_;
  /// The variables that fencil wrote only to describe fields.
  std::set<std::string> generated_;
};

}  // namespace fencil
