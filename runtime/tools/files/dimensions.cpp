#include "runtime/tools/files/dimensions.hpp"

#include <algorithm>

#include "runtime/io/names.hpp"
#include "runtime/mesh/file_placement.hpp"

namespace fencil {
namespace {

using Evidence = DimensionMatcher::Evidence;

/// What the name of a fencil's axis suggests.
AxisRole role_of(const FieldAxis& axis) {
  const std::string name = lowercase(axis.name);
  if (axis.is_vertical) return AxisRole::Z;
  if (name == "i" || name == "x" || name == "lon" || name == "longitude") return AxisRole::X;
  if (name == "j" || name == "y" || name == "lat" || name == "latitude") return AxisRole::Y;
  return name == "t" || name == "time" ? AxisRole::T : AxisRole::None;
}

bool is_named_like(const FileDimension& dimension, const FieldAxis& axis) {
  return lowercase(dimension.name) == lowercase(axis.name);
}

/// Whether what the file says of the dimension rules the axis out.
bool contradicts(const FileDimension& dimension, const FieldAxis& axis) {
  if (is_named_like(dimension, axis) || dimension.axis == axis.name)
    return axis.name == "K" && dimension.role == AxisRole::T && dimension.is_role_stated;
  // Time steps would pass for levels or slots.
  if (dimension.role == AxisRole::T) return !lowercase(axis.name).starts_with('t');
  if (axis.is_vertical)
    return dimension.role != AxisRole::Z && (dimension.is_role_stated || dimension.has_records);
  return axis.fixed_extent &&
         (dimension.is_role_stated || (dimension.has_records && !location_named(axis.name)));
}

}  // namespace

std::vector<std::optional<Location>> DimensionMatcher::locations(
    const std::vector<FileDimension>& dimensions, const Attributes& attributes) const {
  std::vector<std::optional<Location>> found(dimensions.size());
  if (!mesh_) return found;
  for (size_t d = 0; d < found.size(); ++d) {
    const FileDimension& dimension = dimensions[d];
    found[d] =
        mesh_->location_of_dimension(dimension.axis.empty() ? dimension.name : dimension.axis);
    // ICON and CDO call a file's first unstructured dimension "ncells", whatever it counts.
    const bool is_generic =
        dimension.name == "ncells" || attributes.contains("number_of_grid_in_reference");
    if (found[d] && is_generic && mesh_->count(*found[d]) != dimension.extent) found[d].reset();
  }
  for (const Location location : kLocations) {
    if (attributes.keyword("location") != ugrid_word(location)) continue;
    const auto fits = [&](const FileDimension& dimension) {
      return dimension.extent == mesh_->count(location) && !dimension.is_role_stated;
    };
    if (std::ranges::count_if(dimensions, fits) == 1)
      found[std::ranges::find_if(dimensions, fits) - dimensions.begin()] = location;
  }
  return found;
}

std::vector<int> DimensionMatcher::match(const std::vector<FieldAxis>& axes,
                                         const std::vector<FileDimension>& dimensions,
                                         const Attributes& attributes, Evidence weakest) const {
  const std::vector<std::optional<Location>> location = locations(dimensions, attributes);
  std::vector<int> places(axes.size(), kNoDimension);
  std::vector<int> free = row_major(dimensions.size());
  const auto assign_by = [&](Evidence evidence, const auto& rule) {
    for (size_t a = 0; a < axes.size() && evidence <= weakest; ++a) {
      const auto fits = [&](int d) {
        // A dimension that stands for a location fits that location, or an axis of its exact name.
        if (location[d] && location_named(axes[a].name))
          return location_named(axes[a].name) == location[d];
        if (location[d] && dimensions[d].name != axes[a].name) return false;
        return !contradicts(dimensions[d], axes[a]) && rule(dimensions[d], axes[a]);
      };
      if (places[a] != kNoDimension || std::ranges::count_if(free, fits) != 1) continue;
      places[a] = *std::ranges::find_if(free, fits);
      std::erase(free, places[a]);
    }
  };
  using D = const FileDimension&;
  using A = const FieldAxis&;
  const auto is_last = [&](D dimension) {
    return std::ranges::count(places, kNoDimension) == 1 &&
           std::ranges::count(other_axes_,
                              dimension.axis.empty() ? dimension.name : dimension.axis) == 0;
  };
  assign_by(Evidence::Names, [](D dimension, A axis) { return dimension.axis == axis.name; });
  assign_by(Evidence::Names, [](D dimension, A axis) { return dimension.name == axis.name; });
  assign_by(Evidence::Names, [](D dimension, A axis) {
    return is_named_like(dimension, axis) || lowercase(dimension.axis) == lowercase(axis.name);
  });
  assign_by(Evidence::Attributes, [](D dimension, A axis) {
    return dimension.is_role_stated && dimension.role == role_of(axis);
  });
  assign_by(Evidence::Attributes, [](D dimension, A axis) {
    return dimension.role != AxisRole::None && dimension.role == role_of(axis);
  });
  assign_by(Evidence::Extent,
            [](D dimension, A axis) { return axis.fixed_extent == dimension.extent; });
  assign_by(Evidence::LastLeft,
            [&](D dimension, A) { return dimension.extent != 1 && is_last(dimension); });
  assign_by(Evidence::LastLeftOfOne, [&](D dimension, A) { return is_last(dimension); });
  return places;
}

}  // namespace fencil
