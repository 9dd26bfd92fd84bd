#include "runtime/io/conventions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

#include "frontend/support/error.hpp"
#include "runtime/io/names.hpp"

namespace fencil {
namespace {

bool holds_any(const std::string& text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string::npos; });
}

/// Whether a variable has fencil's mark. xarray copies attributes to the variables that a user
/// derives from a coordinate, so the mark counts only on the variable that it names.
bool is_marked(const NetcdfVariable& variable) {
  return variable.attributes.text(kGeneratedAttribute) == variable.name;
}

bool counts_up(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) ==
         values.end();
}

int64_t first_index_of(const NetcdfReader& file, const NetcdfVariable& indices) {
  if (!indices.attributes.contains(kIndicesAttribute) || indices.shape[0] == 0) return 0;
  const std::vector<double> all = to_doubles(file.read_stored(indices));
  if (!(std::abs(all[0]) < 0x1p53) || all[0] != std::floor(all[0]) || !counts_up(all)) {
    fail(
        "the indices along `{}` in {} do not count up by 1\nnote: to count from 0, remove their "
        "attribute {}",
        indices.name, file.name(), kIndicesAttribute);
  }
  return static_cast<int64_t>(all[0]);
}

/// Returns a uuid's digits alone, since files differ in case and in dashes.
std::string digits_of_uuid(const std::string& uuid) {
  std::string digits = lowercase(uuid);
  std::erase_if(digits, [](char c) { return c == '-' || c == ' '; });
  return digits;
}

}  // namespace

AxisRole role_of(const Attributes& attributes) {
  const std::string axis = attributes.keyword("axis");
  const std::string name = attributes.keyword("standard_name");
  const std::string units = lowercase(attributes.text("units"));
  if (axis == "t" || name == "time" || name.starts_with("forecast_") ||
      holds_any(units, {" since ", " as %y"}) || attributes.contains("calendar"))
    return AxisRole::T;
  const bool is_degrees = units.starts_with("degree");
  if (axis == "x" || name.ends_with("longitude") || name == "projection_x_coordinate" ||
      (is_degrees && (units.ends_with("east") || (units.ends_with('e') && units != "degree"))))
    return AxisRole::X;
  if (axis == "y" || name.ends_with("latitude") || name == "projection_y_coordinate" ||
      (is_degrees && (units.ends_with("north") || units.ends_with('n'))))
    return AxisRole::Y;
  constexpr std::array kPressures = {"pa", "hpa", "kpa", "mb", "mbar", "millibar", "millibars"};
  constexpr std::array kHeights = {"air_pressure", "height", "depth", "altitude",
                                   "model_level_number"};
  if (axis == "z" || attributes.contains("positive") || std::ranges::count(kPressures, units) > 0 ||
      std::ranges::count(kHeights, name) > 0 || name.ends_with("_coordinate"))
    return AxisRole::Z;
  return AxisRole::None;
}

AxisRole role_by_name(const std::string& dimension) {
  const std::string name = lowercase(dimension);
  if (holds_any(name, {"time"})) return AxisRole::T;
  const bool is_vertical =
      name == "z" || name == "k" || holds_any(name, {"lev", "height", "depth", "alt", "layer"});
  return is_vertical ? AxisRole::Z : AxisRole::None;
}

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
  // "Mm" and "mm" are the only units whose case matters.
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

void check_format(const NetcdfReader& file) {
  const double version = file.attributes().number(kFormatAttribute).value_or(kFormatVersion);
  if (version > kFormatVersion) {
    fail("{} has fencil's format {}, but this version reads format {}\nnote: use a newer fencil",
         file.name(), version, kFormatVersion);
  }
}

FileDimension describe_dimension(const NetcdfReader& file, const std::string& name) {
  const auto stored = std::ranges::find(file.dimensions(), name, &NetcdfDimension::name);
  expect(stored != file.dimensions().end(), "a variable's dimension is in its file");
  FileDimension dimension{.name = name,
                          .axis = file.attributes().text(kAxisAttributePrefix + name),
                          .extent = stored->extent,
                          .has_records = stored->is_unlimited};
  for (const NetcdfVariable& variable : file.variables()) {
    if (!variable.dtype || variable.dimensions != std::vector{name}) continue;
    const AxisRole role = role_of(variable.attributes);
    if (variable.name != name) {
      dimension.has_records |= role == AxisRole::T && auxiliary_names(file).contains(variable.name);
      continue;
    }
    dimension.coordinate = &variable;
    dimension.first = first_index_of(file, variable);
    // fencil marks plain axes as X, Y or T, and makes one unlimited, only so that CDO shows them.
    const bool is_for_show = role != AxisRole::Z && holds_indices(file, variable);
    if (is_for_show) dimension.has_records = false;
    dimension.role = is_for_show ? AxisRole::None : role;
  }
  dimension.is_role_stated = dimension.role != AxisRole::None;
  if (!dimension.is_role_stated) dimension.role = role_by_name(name);
  return dimension;
}

bool looks_like_indices(const NetcdfVariable& variable) {
  const auto& attributes = variable.attributes.values;
  const bool says_no_more = std::ranges::all_of(attributes, [](const auto& attribute) {
    return attribute.first == "axis" || attribute.first.starts_with("fencil_");
  });
  return says_no_more && !attributes.empty() && variable.dtype && is_integer(*variable.dtype) &&
         variable.dimensions == std::vector{variable.name};
}

bool holds_indices(const NetcdfReader& file, const NetcdfVariable& variable) {
  const Attributes& attributes = variable.attributes;
  const bool is_ours = file.attributes().contains(kFormatAttribute) || is_marked(variable);
  if (!is_ours || !looks_like_indices(variable)) return false;
  const std::vector<double> all = to_doubles(file.read_stored(variable));
  return all.empty() || (counts_up(all) && (all[0] == 0 || attributes.contains(kIndicesAttribute)));
}

bool is_generated(const NetcdfReader& file, const NetcdfVariable& variable) {
  if (is_marked(variable) || holds_indices(file, variable)) return true;
  if (!file.attributes().contains(kFormatAttribute) ||
      variable.attributes.contains(kGeneratedAttribute))
    return false;
  // A mesh's coordinates and their outlines need not have the mark, so they are told by their
  // names.
  constexpr std::array kEnds = {"lon", "lat", "x", "y"};
  return std::ranges::any_of(file.variables(), [&](const NetcdfVariable& center) {
    const std::string bounds = center.attributes.text("bounds");
    const std::string stem = center.name.substr(0, center.name.find('_'));
    return (&center == &variable || bounds == variable.name) &&
           bounds == stem + "_vertices" + center.name.substr(stem.size()) &&
           stem.find_first_of("cev") == 0 && std::ranges::count(kEnds, stem.substr(1)) > 0;
  });
}

std::set<std::string> auxiliary_names(const NetcdfReader& file) {
  std::set<std::string> names;
  const auto add_named_by = [&](const Attributes& attributes) {
    const bool topology = attributes.text("cf_role") == "mesh_topology";
    for (const auto& [key, value] : attributes.values) {
      if (key == "coordinates" || key == "bounds" || key == "grid_mapping" ||
          (topology && (key.ends_with("_coordinates") || key.ends_with("_connectivity")))) {
        const std::vector<std::string> words = attributes.words(key);
        names.insert(words.begin(), words.end());
      }
    }
  };
  add_named_by(file.attributes());
  for (const NetcdfVariable& variable : file.variables()) {
    add_named_by(variable.attributes);
    if (!variable.dtype || variable.attributes.contains("cf_role") ||
        variable.dimensions == std::vector{variable.name}) {
      names.insert(variable.name);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return !file.find(name); });
  return names;
}

std::string grid_uuid(const NetcdfReader& file) {
  const std::string uuid = file.attributes().text(kUuidAttribute);
  return digits_of_uuid(uuid).find_first_not_of('0') == std::string::npos ? "" : uuid;
}

bool are_other_grids(const std::string& uuid, const std::string& other) {
  return !uuid.empty() && !other.empty() && digits_of_uuid(uuid) != digits_of_uuid(other);
}

}  // namespace fencil
