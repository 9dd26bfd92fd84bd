// What a file says of a field besides its values: its units, and the coordinates of its axes.
// Labels stay with the field and go into outputs. They also reveal inputs that lie on different
// points.
#pragma once

#include <array>
#include <span>

#include "runtime/io/netcdf_variables.hpp"

namespace fencil {

struct Coordinate {
  enum class Kind : uint8_t {
    /// A coordinate that has the name of its one dimension.
    OfDimension,
    /// Like OfDimension, but it only holds the indices that fencil wrote.
    Indices,
    /// A coordinate that a field's `coordinates` names, such as the latitudes of a curvilinear
    /// grid.
    Auxiliary,
    /// The `bounds` of another coordinate.
    Bounds,
  };

  Kind kind = Kind::OfDimension;
  /// The name, dimensions and attributes with which `values` is to be written.
  NetcdfVariable variable;
  /// The fencil's axis for each of the variable's dimensions. A dimension of corners has an empty
  /// one.
  std::vector<std::string> axes;
  /// The index of the first entry along each dimension.
  std::vector<int64_t> first;
  Array values;
  std::string file;

  bool is_of_dimension() const { return kind == Kind::OfDimension || kind == Kind::Indices; }
  /// Whether the values say where the field's points lie.
  bool gives_points() const { return kind == Kind::OfDimension || kind == Kind::Auxiliary; }
  /// Whether a field may be reordered to match the values. An area or a mask can tell that points
  /// differ, but not where they belong.
  bool gives_order() const {
    return axes.size() == 1 && (is_of_dimension() || role() != AxisRole::None);
  }
  /// What the attributes say that the values measure. Indices measure nothing.
  AxisRole role() const;
  /// Whether the attributes, or else the name, say that the values are times.
  bool is_time() const;
};

/// The dimension of a file that an axis was read along.
struct SourceDimension {
  /// The name is empty if the dimension has a coordinate, which then names it.
  std::string name;
  int64_t first = 0;
  int64_t extent = 0;
  bool is_time = false;
};

/// The attributes that say what a field's values are.
inline constexpr std::array kDescriptiveAttributes = {"units", "long_name", "standard_name"};

struct Labels {
  /// Whether the field was read from a variable. Otherwise it has only inherited its labels.
  bool is_read = false;
  /// What the field had before it first inherited, which may be null. Absent if it never has.
  std::optional<std::shared_ptr<const Labels>> own;
  /// The field's descriptive attributes, such as `units` and `long_name`.
  Attributes attributes;
  std::vector<std::shared_ptr<const Coordinate>> coordinates;
  /// By axis, the dimensions that the field or those beside it were read along.
  std::map<std::string, SourceDimension, std::less<>> dimensions;
  /// The time of the one record that the field was read from, or null. It is not inherited.
  std::shared_ptr<const Coordinate> record;
  /// The projection that the coordinates are in. Only its name and attributes count.
  std::optional<NetcdfVariable> grid_mapping;
  /// The axes that have coordinates in other fields, but none that apply to this one.
  std::set<std::string> uncertain;

  /// The coordinate of the dimension that `axis` was read along. Null if it had none.
  const Coordinate* along(std::string_view axis) const;
  /// Whether a coordinate along `axis` is a longitude, a latitude, an x or a y.
  bool is_horizontal(std::string_view axis) const;
};

/// Reads a variable's labels. `axis_of` has the fencil's axis for each dimension whose coordinates
/// are wanted, and `picks` the position along each dimension that was picked.
std::shared_ptr<const Labels> read_labels(const NetcdfReader& file, const NetcdfVariable& variable,
                                          const std::map<std::string, std::string>& axis_of,
                                          const std::map<std::string, int64_t>& picks = {});

/// Reads the coordinate of `dimension`, which must have one, as that of the fencil's `axis`.
Coordinate read_coordinate(const NetcdfReader& file, const FileDimension& dimension,
                           const std::string& axis);

/// How the entries of one coordinate lie against those of another.
struct Agreement {
  enum class Kind : uint8_t {
    /// Both coordinates have the same points, and `order` pairs them.
    Same,
    /// The points are meant to differ, as those of full and half levels are.
    Apart,
    Conflict,
  };

  Kind kind = Kind::Same;
  /// For each entry of the reference, its position in the other coordinate.
  Order order;
};

/// Returns the coordinate of `other` that should agree with `coordinate`, which is one of `home`:
/// that of the same dimension, or else of the same name, or else of the same quantity. May be null.
const Coordinate* counterpart(const Coordinate& coordinate, const Labels& home,
                              const Labels& other);

/// Compares two coordinates, one of which has all the axes of the other. An order is found only if
/// both have one axis.
Agreement compare(const Coordinate& reference, const Coordinate& other);

/// Whether the attributes of two grid mappings contradict each other.
bool are_other_projections(const Attributes& a, const Attributes& b);

/// Like reordered(), for the values and their coordinates together.
LazyArray with_axis_reordered(const LazyArray& array, const std::string& axis, const Order& order);

/// A field with a name for messages. The `dimensions` of its array are the fencil's axes.
struct Labelled {
  std::string name;
  LazyArray array;
};

/// Returns `field` in the order of the coordinates that `others` have. Throws Error if the
/// coordinates disagree, or if their order differs along an axis for which `may_reorder` is false.
LazyArray aligned(Labelled field, std::span<const Labelled> others,
                  const std::function<bool(const std::string& axis)>& may_reorder);

/// Returns the labels of `field`, plus the coordinates that `others` agree on for its remaining
/// axes. A coordinate applies only to a field with exactly its indices. Returns null for no labels.
std::shared_ptr<const Labels> inherited(const LazyArray& field, std::span<const Labelled> others);

}  // namespace fencil
