#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/netcdf.hpp"
#include "runtime/mesh/geometry.hpp"

namespace fencil {
namespace {

/// Lays out one file. Fields keep their names; a dimension or a coordinate whose name is taken
/// gets a number after it.
class FieldFile {
 public:
  FieldFile(const std::vector<NamedArray>& fields, const Mesh* mesh, std::string vertical)
      : mesh_(mesh), vertical_(std::move(vertical)) {
    attributes_.set_text("Conventions", "CF-1.8");
    attributes_.set_number(kFormatAttribute, kFormatVersion, DType::Int32);
    for (const NamedArray& field : fields) {
      if (!taken_.insert(field.name).second) fail("two fields are named `{}`", field.name);
    }
    for (const NamedArray& field : fields) add_field(field);
    choose_time_dimension();
  }

  void write(const std::filesystem::path& path) const {
    write_netcdf(path, attributes_, outputs_, unlimited_);
  }

 private:
  std::optional<Location> location_of(const std::string& axis) const {
    return mesh_ != nullptr ? location_named(axis) : std::nullopt;
  }

  std::string fresh_name(const std::string& wish) {
    std::string name = wish;
    for (int n = 2; !taken_.insert(name).second; ++n) name = fmt::format("{}_{}", wish, n);
    return name;
  }

  /// CDO wants (time, level, mesh location) or (time, level, y, x). A Cartesian field's first axis
  /// is its x.
  std::vector<int> file_order(const std::vector<std::string>& axes) const {
    const bool on_mesh = std::ranges::any_of(
        axes, [](const std::string& axis) { return location_named(axis).has_value(); });
    const auto place = [&](int d) {
      if (axes[d] == vertical_) return std::pair{1, d};
      if (on_mesh) return std::pair{location_named(axes[d]) ? 2 : 0, d};
      const auto earlier = d - std::count(axes.begin(), axes.begin() + d, vertical_);
      return std::pair{earlier < 2 ? 2 : 0, -d};
    };
    std::vector<int> order(axes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, place);
    return order;
  }

  /// CDO skips a variable that has a dimension ahead of its levels, unless that is unlimited, which
  /// it takes for time. A file has one such dimension, and it comes first in every variable.
  void choose_time_dimension() {
    for (const auto& [name, extent] : ahead_of_levels_) {
      if (std::ranges::none_of(outputs_, [&](const NetcdfOutput& output) {
            const std::vector<std::string>& names = output.variable.dimensions;
            return !names.empty() && std::count(names.begin() + 1, names.end(), name) > 0;
          })) {
        unlimited_ = name;
        if (std::ranges::none_of(outputs_, [&](const NetcdfOutput& output) {
              return output.variable.name == name;
            })) {
          add_indices(name, 0, extent, "T");
        }
        return;
      }
    }
  }

  /// `role` is CF's "X", "Y" or "Z" for the axis, or empty.
  std::string dimension(const std::string& axis, int64_t first, int64_t extent,
                        const std::string& role) {
    const auto [at, is_new] = dimensions_.try_emplace({axis, first, extent});
    if (!is_new) return at->second;
    const std::optional<Location> location = location_of(axis);
    const std::string wish = location ? noun_of(*location) : axis;
    const std::string name = at->second = fresh_name(wish);
    if (name != wish) attributes_.set_text(kAxisAttributePrefix + name, wish);
    if (location) {
      add_coordinates(*location, name);
    } else if (!role.empty() || first != 0) {
      add_indices(name, first, extent, role);
    }
    return at->second;
  }

  void add_indices(const std::string& name, int64_t first, int64_t extent,
                   const std::string& role) {
    const DType dtype =
        first > -INT32_MAX && first + extent <= INT32_MAX ? DType::Int32 : DType::Int64;
    NetcdfVariable variable{name, dtype, {name}, {extent}};
    if (!role.empty()) variable.attributes.set_text("axis", role);
    if (first != 0) variable.attributes.set_number(kIndicesAttribute, 1, DType::Int32);
    outputs_.push_back({variable, [dtype, first, extent] {
                          Array array = Array::zeros(dtype, {extent});
                          dispatch(dtype, [&]<typename T>(T) {
                            for (int64_t i = 0; i < extent; ++i)
                              array.data<T>()[i] = static_cast<T>(first + i);
                          });
                          return array;
                        }});
  }

  /// An ICON file's own variable, if it has one of this shape, so that CDO sees the same grid.
  std::function<Array()> from_grid_file(const std::string& name, const std::vector<int64_t>& shape,
                                        std::function<Array()> otherwise) const {
    if (mesh_->format() != "ICON") return otherwise;
    const NetcdfVariable* variable = mesh_->parts().file->find(name);
    if (variable == nullptr || variable->dtype != DType::Float64 || variable->shape != shape ||
        variable->attributes.text("units").starts_with("deg")) {
      return otherwise;
    }
    return [mesh = mesh_, name] { return mesh->variable(name); };
  }

  void add_coordinates(Location location, const std::string& elements) {
    const Geometry* geometry = mesh_->geometry();
    if (geometry == nullptr || !geometry->places(location)) return;
    const bool angular = geometry->surface().is_sphere() || mesh_->format() == "ICON" ||
                         mesh_->format() == "generated";
    const int64_t count = mesh_->count(location);
    const std::vector<int64_t> outlines = {count, geometry->corner_count(location)};
    const std::string corners = fresh_name(elements + "_corner");
    for (int axis = 0; axis < 2; ++axis) {
      const auto pick = [&](const char* lon, const char* lat, const char* x, const char* y) {
        return std::string(angular ? (axis == 0 ? lon : lat) : (axis == 0 ? x : y));
      };
      const std::string wish = noun_of(location)[0] + pick("lon", "lat", "x", "y");
      NetcdfVariable center{fresh_name(wish), DType::Float64, {elements}, {count}};
      const NetcdfVariable bounds{
          fresh_name(wish + "_vertices"), DType::Float64, {elements, corners}, outlines};
      center.attributes.set_text(
          "standard_name",
          pick("longitude", "latitude", "projection_x_coordinate", "projection_y_coordinate"));
      center.attributes.set_text("units", angular ? "radian" : "m");
      center.attributes.set_text("bounds", bounds.name);
      coordinates_[location] += (axis == 0 ? "" : " ") + center.name;
      outputs_.push_back({center, from_grid_file(wish, center.shape, [=] {
                            return geometry->coordinate(location, axis, angular);
                          })});
      const std::function<Array()> outline = [=] {
        return geometry->corner_coordinate(location, axis, angular);
      };
      // At the rim, ICON's own outlines of edges and vertices have corners at (0, 0).
      outputs_.push_back({bounds, location == Location::Cell
                                      ? from_grid_file(wish + "_vertices", outlines, outline)
                                      : outline});
    }
  }

  void check(const NamedArray& field) const {
    const LazyArray& array = field.array;
    expect(array.dimensions.size() == array.shape.size(), "every axis of a field has a name");
    for (size_t d = 0; d < array.shape.size(); ++d) {
      const std::optional<Location> location = location_of(array.dimensions[d]);
      if (location && array.shape[d] != mesh_->count(*location)) {
        fail("`{}` has {} elements along {}, but {} has {}", field.name, array.shape[d],
             array.dimensions[d], mesh_->name(), mesh_->count(*location));
      }
    }
  }

  void add_field(const NamedArray& field) {
    check(field);
    const LazyArray& array = field.array;
    const std::vector<int> order = file_order(array.dimensions);
    NetcdfVariable variable{field.name, array.dtype};
    const bool on_mesh = !order.empty() && location_named(array.dimensions[order.back()]);
    for (size_t place = 0; place < order.size(); ++place) {
      const std::string& axis = array.dimensions[order[place]];
      const size_t from_end = order.size() - 1 - place;
      std::string role;
      if (!on_mesh && from_end < 2) role = from_end == 0 ? "X" : "Y";
      if (axis == vertical_) role = "Z";
      variable.shape.push_back(array.shape[order[place]]);
      variable.dimensions.push_back(
          dimension(axis, array.first_index(order[place]), variable.shape.back(), role));
    }
    if (on_mesh) {
      const std::string& coordinates =
          coordinates_[*location_named(array.dimensions[order.back()])];
      variable.attributes.set_text("CDI_grid_type", "unstructured");
      if (!coordinates.empty()) variable.attributes.set_text("coordinates", coordinates);
    }
    if (order.size() == (on_mesh ? 3 : 4)) {
      ahead_of_levels_.emplace_back(variable.dimensions[0], variable.shape[0]);
    }
    // xarray's mark for a bool.
    if (array.dtype == DType::Bool) variable.attributes.set_text("dtype", "bool");
    if (is_float(array.dtype)) {
      variable.attributes.set_number("_FillValue", std::numeric_limits<double>::quiet_NaN(),
                                     array.dtype);
    }
    outputs_.push_back({variable, nullptr, transposed(array, order)});
  }

  const Mesh* mesh_;
  std::string vertical_;
  Attributes attributes_;
  std::vector<NetcdfOutput> outputs_;
  std::set<std::string> taken_;
  /// By axis, first index and extent: fields may differ in their levels.
  std::map<std::tuple<std::string, int64_t, int64_t>, std::string> dimensions_;
  PerLocation<std::string> coordinates_;
  std::vector<std::pair<std::string, int64_t>> ahead_of_levels_;
  std::string unlimited_;
};

}  // namespace

void write_netcdf_fields(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                         const Mesh* mesh, const std::string& vertical) {
  FieldFile(fields, mesh, vertical).write(path);
}

}  // namespace fencil
