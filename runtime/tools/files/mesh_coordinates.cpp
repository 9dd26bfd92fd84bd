#include "runtime/tools/files/mesh_coordinates.hpp"

#include "frontend/support/error.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/mesh/geometry.hpp"

namespace fencil {
namespace {

/// Returns a reader of an ICON file's own variable, so that CDO sees the same grid. Returns
/// `computed` if the file has no such variable of this shape.
std::function<Array()> from_grid_file(const Mesh& mesh, const std::string& name,
                                      const std::vector<int64_t>& shape,
                                      const std::function<Array()>& computed) {
  if (mesh.format() != "ICON") return computed;
  const NetcdfVariable* variable = mesh.parts().file->find(name);
  if (variable == nullptr || variable->dtype != DType::Float64 || variable->shape != shape ||
      variable->attributes.text("units").starts_with("deg")) {
    return computed;
  }
  return [&mesh, name, computed] {
    try {
      return mesh.variable(name);
    } catch (const Error&) {
      // The file has changed during the run, which is no reason to lose the run's results.
      return computed();
    }
  };
}

/// Empty unless exactly one vertical dimension has that extent.
std::string only_vertical_dimension(const NetcdfReader& file, int64_t extent) {
  std::vector<std::string> names;
  for (const NetcdfDimension& dimension : file.dimensions()) {
    if (dimension.extent == extent && describe_dimension(file, dimension.name).role == AxisRole::Z)
      names.push_back(dimension.name);
  }
  return names.size() == 1 ? names[0] : "";
}

}  // namespace

std::string dimension_in_mesh_file(const Mesh& mesh, const std::string& axis, bool is_vertical,
                                   int64_t extent) {
  const MeshParts& parts = mesh.parts();
  if (const std::optional<Location> location = location_named(axis))
    return parts.dimensions[*location];
  if (is_vertical && parts.file) return only_vertical_dimension(*parts.file, extent);
  const auto table = parts.variables.find(axis);
  if (table == parts.variables.end()) return {};
  const NetcdfVariable& stored = parts.file->get(table->second);
  const BaseConnectivity* connectivity = find_base_connectivity(axis);
  for (size_t d = 0; connectivity && d < stored.shape.size(); ++d) {
    if (stored.shape[d] == extent && stored.dimensions[d] != parts.dimensions[connectivity->source])
      return stored.dimensions[d];
  }
  return {};
}

std::vector<NetcdfOutput> mesh_coordinates(
    const Mesh& mesh, Location location, const std::string& dimension,
    const std::function<std::string(const std::string&)>& name_for) {
  const Geometry* geometry = mesh.geometry();
  if (geometry == nullptr || !geometry->places(location)) return {};
  const bool angular =
      geometry->surface().is_sphere() || mesh.format() == "ICON" || mesh.format() == "generated";
  const std::string units = angular ? "radian" : geometry->units();
  const int64_t count = mesh.count(location);
  const std::vector<int64_t> outlines = {count, geometry->corner_count(location)};
  const std::string corners = name_for(std::string(noun_of(location)) + "_corner");
  std::vector<NetcdfOutput> outputs;
  for (int axis = 0; axis < 2; ++axis) {
    const auto pick = [&](const char* lon, const char* lat, const char* x, const char* y) {
      return std::string(angular ? (axis == 0 ? lon : lat) : (axis == 0 ? x : y));
    };
    const std::string wish = noun_of(location)[0] + pick("lon", "lat", "x", "y");
    NetcdfVariable center{name_for(wish), DType::Float64, {dimension}, {count}};
    const NetcdfVariable bounds{
        name_for(wish + "_vertices"), DType::Float64, {dimension, corners}, outlines};
    center.attributes.set_text(
        "standard_name",
        pick("longitude", "latitude", "projection_x_coordinate", "projection_y_coordinate"));
    if (!units.empty()) center.attributes.set_text("units", units);
    center.attributes.set_text("bounds", bounds.name);
    outputs.push_back({center, from_grid_file(mesh, wish, center.shape, [=] {
                         return geometry->coordinate(location, axis, angular);
                       })});
    const std::function<Array()> outline = [=] {
      return geometry->corner_coordinate(location, axis, angular);
    };
    // At the rim, ICON's own outlines of edges and vertices have corners at (0, 0).
    outputs.push_back({bounds, location == Location::Cell
                                   ? from_grid_file(mesh, wish + "_vertices", outlines, outline)
                                   : outline});
  }
  return outputs;
}

}  // namespace fencil
