// What a file says of a field besides its values: its units, and the coordinates of its axes.
// Labels stay with the field and go into outputs. They also reveal inputs that lie on different
// points.
#pragma once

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
};

struct Labels {
  /// The field's descriptive attributes, such as `units` and `long_name`.
  Attributes attributes;
  std::vector<std::shared_ptr<const Coordinate>> coordinates;
  /// The projection that the coordinates are in. Only its name and attributes count.
  std::optional<NetcdfVariable> grid_mapping;
  /// The axes that have coordinates in other fields, but none that apply to this one.
  std::set<std::string> uncertain;

  /// The coordinate of the dimension that `axis` was read along. Null if it had none.
  const Coordinate* along(std::string_view axis) const;
};

/// Reads a variable's labels. `axes` has the fencil's axis for each of the variable's dimensions,
/// or an empty name for a dimension whose coordinates are not wanted.
std::shared_ptr<const Labels> read_labels(const OpenVariable& open,
                                          const std::vector<std::string>& axes);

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

/// Compares two coordinates, each of which is that of a dimension.
Agreement compare(const Coordinate& reference, const Coordinate& other);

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
