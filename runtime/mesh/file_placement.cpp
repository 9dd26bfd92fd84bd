#include "runtime/mesh/file_placement.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "runtime/io/names.hpp"

namespace fencil {
namespace {

/// Longitude and latitude, or x and y.
using Pair = std::array<std::string, 2>;

std::vector<Vec3> read_points(const NetcdfReader& file, const Pair& names, bool on_sphere,
                              bool degrees_by_default) {
  std::array<std::vector<double>, 2> values;
  for (size_t i = 0; i < 2; ++i) {
    const NetcdfVariable& variable = file.get(names[i]);
    values[i] = to_doubles(file.read(variable));
    const std::string units = variable.attributes.keyword("units");
    if (on_sphere && (units.empty() ? degrees_by_default : units.starts_with("deg"))) {
      for (double& value : values[i]) value *= std::numbers::pi / 180;
    }
  }
  std::vector<Vec3> points(values[0].size());
  std::ranges::transform(values[0], values[1], points.begin(), [&](double x, double y) {
    return on_sphere ? unit_vector({x, y}) : Vec3{x, y, 0};
  });
  return points;
}

/// Gives a plane that has no period along an axis three times the mesh's extent, so that no step
/// within the mesh wraps.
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

std::function<Placement()> placement_from(const MeshParts& parts, const Surface& surface,
                                          PerLocation<Pair> names, bool degrees_by_default) {
  for (const Location location : kLocations) {
    const bool usable = std::ranges::all_of(names[location], [&](const std::string& name) {
      const NetcdfVariable* variable = parts.file->find(name);
      return variable != nullptr && variable->dtype && variable->shape.size() == 1 &&
             variable->shape[0] == parts.counts[location];
    });
    if (!usable) names[location] = {};
  }
  if (names[Location::Vertex][0].empty()) return nullptr;
  return [file = parts.file, surface, names = std::move(names), degrees_by_default] {
    Placement placement{.surface = surface};
    for (const Location location : kLocations) {
      if (names[location][0].empty()) continue;
      placement.points[location] =
          read_points(*file, names[location], surface.is_sphere(), degrees_by_default);
    }
    if (surface.is_sphere()) return placement;
    const std::string units = file->get(names[Location::Vertex][0]).attributes.text("units");
    if (!metres_per(units)) placement.units = units;
    for (std::vector<Vec3>& points : placement.points.values) {
      for (Vec3& point : points) point = metres_per(units).value_or(1) * point;
    }
    frame(placement.surface, placement.points[Location::Vertex]);
    return placement;
  };
}

Surface sphere_of(const Attributes& attributes) {
  const double radius =
      attributes.number("sphere_radius").value_or(attributes.number("semi_major_axis").value_or(0));
  return {.radius = radius > 0 ? radius : kEarthRadius};
}

Surface plane_of(const Attributes& attributes, const char* length, const char* height) {
  Surface plane{.length = attributes.number(length).value_or(0),
                .height = attributes.number(height).value_or(0)};
  plane.periodic = plane.length > 0 || plane.height > 0;
  return plane;
}

/// Whether CF marks a variable as "longitude" (in degrees "east") or "latitude" ("north").
bool is_angle(const NetcdfVariable* variable, std::string_view name, std::string_view direction) {
  if (variable == nullptr) return false;
  const std::string units = variable->attributes.keyword("units");
  return variable->attributes.text("standard_name") == name ||
         (units.starts_with("degree") && units != "degree" &&
          (units.ends_with(direction) || units.back() == direction[0]));
}

/// UGRID does not say in which order coordinates are listed.
bool is_y(const NetcdfVariable* variable) {
  return variable != nullptr &&
         (variable->attributes.text("standard_name") == "projection_y_coordinate" ||
          variable->attributes.keyword("axis") == "y");
}

}  // namespace

std::optional<double> metres_per(std::string_view units) {
  constexpr std::array<std::pair<std::string_view, double>, 12> kLengths = {{
      {" m meter metre ", 1},
      {" km kilometer kilometre ", 1e3},
      {" dm decimeter decimetre ", 1e-1},
      {" cm centimeter centimetre ", 1e-2},
      {" mm millimeter millimetre ", 1e-3},
      {" um micron micrometer micrometre ", 1e-6},
      {" ft foot feet international_foot international_feet ", 0.3048},
      {" us_survey_foot us_survey_feet us_ft ftus ", 1200.0 / 3937},
      {" in inch inches ", 0.0254},
      {" yd yard ", 0.9144},
      {" mi mile ", 1609.344},
      {" nmi nmile nautical_mile ", 1852},
  }};
  const size_t first = units.find_first_not_of(' ');
  if (first == std::string_view::npos) return std::nullopt;
  units = units.substr(first, units.find_last_not_of(' ') + 1 - first);
  // The one prefix whose case matters.
  if (units == "Mm") return 1e6;
  std::string word = lowercase(std::string(units));
  std::ranges::replace_if(word, [](char c) { return c == ' ' || c == '-'; }, '_');
  // "ms" is no plural.
  const std::string singular =
      word.size() > 3 && word.ends_with('s') ? word.substr(0, word.size() - 1) : word;
  for (const auto& [names, metres] : kLengths) {
    for (const std::string& name : {word, singular}) {
      if (names.find(" " + name + " ") != std::string_view::npos) return metres;
    }
  }
  return std::nullopt;
}

std::function<Placement()> icon_placement(const MeshParts& parts) {
  const Attributes& attributes = parts.file->attributes();
  // 1 is the sphere; 2 to 4 are a torus, a channel and a plane.
  if (attributes.number("grid_geometry").value_or(1) < 2) {
    return placement_from(parts, sphere_of(attributes),
                          {{{{"clon", "clat"}, {"elon", "elat"}, {"vlon", "vlat"}}}}, false);
  }
  Surface plane;
  if (attributes.number("grid_geometry") != 4) {
    plane = plane_of(attributes, "domain_length", "domain_height");
    plane.shear = attributes.number("domain_shear").value_or(0);
    if (attributes.number("grid_geometry") == 3) plane.height = 0;
  }
  return placement_from(parts, plane,
                        {{{{"cell_circumcenter_cartesian_x", "cell_circumcenter_cartesian_y"},
                           {"edge_middle_cartesian_x", "edge_middle_cartesian_y"},
                           {"cartesian_x_vertices", "cartesian_y_vertices"}}}},
                        false);
}

std::function<Placement()> mpas_placement(const MeshParts& parts) {
  const Attributes& attributes = parts.file->attributes();
  const bool on_sphere = attributes.keyword("on_a_sphere") != "no";
  PerLocation<Pair> names;
  for (const Location location : kLocations) {
    const std::string suffix(name_of(location));
    names[location] = {(on_sphere ? "lon" : "x") + suffix, (on_sphere ? "lat" : "y") + suffix};
  }
  Surface surface;
  if (on_sphere) {
    surface = sphere_of(attributes);
  } else if (attributes.keyword("is_periodic") == "yes") {
    surface = plane_of(attributes, "x_period", "y_period");
  }
  return placement_from(parts, surface, names, false);
}

std::function<Placement()> ugrid_placement(const MeshParts& parts, const NetcdfVariable& topology) {
  PerLocation<Pair> names;
  PerLocation<bool> angular;
  for (const Location location : kLocations) {
    const auto listed =
        topology.attributes.words(ugrid_word(location) + std::string("_coordinates"));
    Pair angles;
    for (const std::string& name : listed) {
      if (is_angle(parts.file->find(name), "longitude", "east")) angles[0] = name;
      if (is_angle(parts.file->find(name), "latitude", "north")) angles[1] = name;
    }
    angular[location] = !angles[0].empty() && !angles[1].empty();
    if (listed.size() < 2) continue;
    const bool y_first = is_y(parts.file->find(listed[0]));
    names[location] = angular[location] ? angles : Pair{listed[y_first], listed[!y_first]};
  }
  const bool on_sphere = angular[Location::Vertex];
  for (const Location location : kLocations) {
    if (angular[location] != on_sphere) names[location] = {};
  }
  return placement_from(parts, on_sphere ? sphere_of(parts.file->attributes()) : Surface{}, names,
                        true);
}

}  // namespace fencil
