#include "runtime/mesh/file_placement.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/io/names.hpp"
#include "runtime/mesh/coordinate_roles.hpp"
#include "runtime/mesh/shape_in_space.hpp"

namespace fencil {
namespace {

/// What a file and its format say about the coordinates, before their values are looked at.
struct PlacementSource {
  PerLocation<CoordinateVariables> variables;
  /// The file says that the mesh is on a sphere.
  bool declares_sphere = false;
  /// The format implies a sphere unless the file says otherwise, so x and y without z are no plane.
  bool presumes_sphere = false;
  /// The true radius of a sphere that is given with radius 1, if no attribute states it.
  double unit_radius = 1;
  /// The periods, in the units of the coordinates.
  Surface plane;
  /// The units that are assumed for angles and for lengths, where a variable states none.
  bool in_degrees = false;
  std::string units = "m";
};

std::vector<Vec3> read_angles(const NetcdfReader& file, const CoordinateVariables& variables,
                              bool in_degrees) {
  const auto [lon, lat] = variables.angles;
  const std::vector<double> lons = to_doubles(file.read(*lon, {}, DType::Float64));
  const std::vector<double> lats = to_doubles(file.read(*lat, {}, DType::Float64));
  in_degrees |= std::ranges::any_of(lats, [](double angle) { return std::abs(angle) > 1.6; });
  const double usual = radians_per_unit(*lon).value_or(
      radians_per_unit(*lat).value_or(in_degrees ? std::numbers::pi / 180 : 1));
  const double per_lat = radians_per_unit(*lat).value_or(usual);
  std::vector<Vec3> points(lons.size());
  std::ranges::transform(lons, lats, points.begin(),
                         [&](double x, double y) { return unit_vector({x * usual, y * per_lat}); });
  return points;
}

/// Reads the first `axes` of x, y and z. `units` are the vertices' units; if they are a known
/// length, the result is in metres.
std::vector<Vec3> read_lengths(const NetcdfReader& file, const CoordinateVariables& variables,
                               size_t axes, const std::string& units) {
  constexpr std::array kAxes = {&Vec3::x, &Vec3::y, &Vec3::z};
  const std::optional<double> usual = metres_per(units);
  std::vector<Vec3> points(variables.lengths[0]->shape[0]);
  for (size_t axis = 0; axis < axes; ++axis) {
    const NetcdfVariable& variable = *variables.lengths[axis];
    const double scale = usual ? metres_per(variable.attributes.text("units")).value_or(*usual) : 1;
    const std::vector<double> values = to_doubles(file.read(variable, {}, DType::Float64));
    for (size_t i = 0; i < points.size(); ++i) points[i].*kAxes[axis] = scale * values[i];
  }
  return points;
}

/// Along each axis with no period, makes the plane's rectangle three times the mesh's extent, so
/// that no step within the mesh wraps.
void frame(Surface& plane, const std::vector<Vec3>& vertices) {
  const auto frame_axis = [&](double Vec3::* axis, double& size) {
    if (size > 0) return;
    const auto [low, high] = std::ranges::minmax(vertices, {}, axis);
    const double extent = high.*axis > low.*axis ? high.*axis - low.*axis : 1;
    plane.origin.*axis = low.*axis - extent;
    size = 3 * extent;
  };
  frame_axis(&Vec3::x, plane.length);
  frame_axis(&Vec3::y, plane.height);
}

Placement read_sphere(const NetcdfReader& file, const PlacementSource& source, double radius) {
  Placement placement{.surface = {.radius = radius}};
  for (const Location location : kLocations) {
    const CoordinateVariables& variables = source.variables[location];
    std::vector<Vec3>& points = placement.points[location];
    if (variables.angles[0] != nullptr) {
      points = read_angles(file, variables, source.in_degrees);
    } else if (variables.lengths[2] != nullptr) {
      points = read_lengths(file, variables, 3, source.units);
      std::ranges::transform(points, points.begin(), normalized);
    }
  }
  return placement;
}

Placement read_plane(const NetcdfReader& file, const PlacementSource& source) {
  const std::optional<double> scale = metres_per(source.units);
  Placement placement{.surface = source.plane, .units = scale ? "m" : source.units};
  Surface& plane = placement.surface;
  for (double* period : {&plane.length, &plane.height, &plane.shear}) *period *= scale.value_or(1);
  for (const Location location : kLocations) {
    if (source.variables[location].lengths[0] != nullptr)
      placement.points[location] = read_lengths(file, source.variables[location], 2, source.units);
  }
  frame(plane, placement.points[Location::Vertex]);
  return placement;
}

/// Drops the variables that do not have one number for each element. If either of the first two is
/// dropped, all are.
template <size_t N>
void keep_fitting(std::array<const NetcdfVariable*, N>& variables, std::optional<int64_t> count) {
  for (const NetcdfVariable*& each : variables) {
    if (each && !(each->dtype && each->shape.size() == 1 && each->shape[0] == count))
      each = nullptr;
  }
  if (!variables[0] || !variables[1]) variables = {};
}

double stated_radius(const Attributes& attributes, double otherwise) {
  const double radius =
      attributes.number("sphere_radius").value_or(attributes.number("semi_major_axis").value_or(0));
  return radius > 0 ? radius : otherwise;
}

void find_placement(MeshParts& parts, PlacementSource source) {
  if (parts.own_edges) source.variables[Location::Edge] = {};
  for (const Location location : kLocations) {
    keep_fitting(source.variables[location].angles, parts.counts[location]);
    keep_fitting(source.variables[location].lengths, parts.counts[location]);
  }
  const CoordinateVariables& vertices = source.variables[Location::Vertex];
  const auto [x, y, z] = vertices.lengths;
  for (const NetcdfVariable* variable : {y, x}) {
    if (variable && !variable->attributes.keyword("units").empty())
      source.units = variable->attributes.text("units");
  }
  const Attributes& attributes = parts.file->attributes();
  const auto on_sphere = [&](double radius) {
    parts.place = [file = parts.file, source, radius] {
      return read_sphere(*file, source, radius);
    };
  };
  if (vertices.angles[0]) return on_sphere(stated_radius(attributes, kEarthRadius));
  if (!x) return;
  if (z && !source.plane.periodic) {
    const Table& c2v = parts.tables.at("C2V");
    const std::vector<Vec3> points = read_lengths(*parts.file, vertices, 3, source.units);
    if (const auto radius = radius_of_sphere(c2v, points, source.declares_sphere)) {
      const bool is_unit = std::abs(*radius - 1) < 1e-5;
      return on_sphere(is_unit ? stated_radius(attributes, source.unit_radius) : *radius);
    }
    if (!is_elevation(*z) && turns_over(c2v, parts.tables.at("V2C"), points)) {
      parts.why_unplaced = fmt::format(
          "`{}`, `{}` and `{}` make neither a sphere around the origin nor a plane with elevations",
          x->name, y->name, z->name);
      return;
    }
  } else if (source.presumes_sphere) {
    parts.why_unplaced = fmt::format("the sphere has `{}` and `{}`, but no z", x->name, y->name);
    return;
  }
  parts.place = [file = parts.file, source] { return read_plane(*file, source); };
}

Surface plane_of(const Attributes& attributes, const char* length, const char* height) {
  Surface plane{.length = attributes.number(length).value_or(0),
                .height = attributes.number(height).value_or(0)};
  plane.periodic = plane.length > 0 || plane.height > 0;
  return plane;
}

}  // namespace

void find_icon_placement(MeshParts& parts) {
  const NetcdfReader& file = *parts.file;
  const Attributes& attributes = file.attributes();
  // 1 is the sphere; 2 to 4 are a torus, a channel and a plane.
  const std::optional<double> geometry = attributes.number("grid_geometry");
  PlacementSource source{.declares_sphere = geometry == 1,
                         .presumes_sphere = geometry.value_or(1) < 2,
                         .unit_radius = kEarthRadius};
  constexpr PerLocation<const char*> kCartesian = {
      {"cell_circumcenter_cartesian_{}", "edge_middle_cartesian_{}", "cartesian_{}_vertices"}};
  for (const Location location : kLocations) {
    const std::string letter(1, noun_of(location)[0]);
    CoordinateVariables& variables = source.variables[location];
    if (source.presumes_sphere)
      variables.angles = {file.find(letter + "lon"), file.find(letter + "lat")};
    for (size_t axis = 0; axis < (source.presumes_sphere ? 3 : 2); ++axis)
      variables.lengths[axis] =
          file.find(fmt::format(fmt::runtime(kCartesian[location]), "xyz"[axis]));
  }
  if (!source.presumes_sphere && geometry != 4) {
    source.plane = plane_of(attributes, "domain_length", "domain_height");
    source.plane.shear = attributes.number("domain_shear").value_or(0);
    if (geometry == 3) source.plane.height = 0;
  }
  find_placement(parts, std::move(source));
}

void find_mpas_placement(MeshParts& parts) {
  const NetcdfReader& file = *parts.file;
  const std::string on_a_sphere = file.attributes().keyword("on_a_sphere");
  PlacementSource source{.declares_sphere = on_a_sphere == "yes",
                         .presumes_sphere = on_a_sphere != "no"};
  for (const Location location : kLocations) {
    const auto find = [&](const char* prefix) {
      return file.find(prefix + std::string(name_of(location)));
    };
    if (source.presumes_sphere) source.variables[location].angles = {find("lon"), find("lat")};
    source.variables[location].lengths = {find("x"), find("y"), find("z")};
  }
  if (!source.presumes_sphere && file.attributes().keyword("is_periodic") == "yes")
    source.plane = plane_of(file.attributes(), "x_period", "y_period");
  find_placement(parts, std::move(source));
}

void find_ugrid_placement(MeshParts& parts) {
  const Attributes& topology = parts.file->get(parts.topology).attributes;
  PlacementSource source{.in_degrees = true, .units = ""};
  for (const Location location : kLocations) {
    std::vector<const NetcdfVariable*> listed;
    for (const std::string& name :
         topology.words(ugrid_word(location) + std::string("_coordinates"))) {
      if (const NetcdfVariable* variable = parts.file->find(name)) listed.push_back(variable);
    }
    source.variables[location] = sort_coordinates(listed);
  }
  find_placement(parts, std::move(source));
}

}  // namespace fencil
