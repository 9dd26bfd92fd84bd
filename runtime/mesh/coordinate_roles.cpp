#include "runtime/mesh/coordinate_roles.hpp"

#include <algorithm>
#include <numbers>

#include "runtime/io/conventions.hpp"
#include "runtime/io/names.hpp"

namespace fencil {
namespace {

/// 0 is x or longitude, 1 is y or latitude, and 2 is z.
using Role = std::optional<size_t>;

/// Returns the role that the last telling word names, in a text such as "Mesh2_node_x", "lonCell"
/// or "y of the nodes".
Role role_by_words(const std::string& text) {
  constexpr std::array<std::string_view, 3> kWords = {" x lon long longitude east easting ",
                                                      " y lat latitude north northing ",
                                                      " z altitude depth elevation height "};
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  Role role;
  std::string word;
  for (const char c : text + " ") {
    if (!word.empty() && !is_lower(c) && (!is_upper(c) || is_lower(word.back()))) {
      for (size_t i = 0; i < kWords.size(); ++i) {
        if (kWords[i].find(" " + lowercase(word) + " ") != std::string_view::npos) role = i;
      }
      word.clear();
    }
    if (is_lower(c) || is_upper(c)) word += c;
  }
  return role;
}

Role role_by_attributes(const NetcdfVariable& variable) {
  const Attributes& attributes = variable.attributes;
  if (const Role role = role_by_words(attributes.text("standard_name"))) return role;
  if (radians_per_unit(variable)) {
    // CF has degrees_east, degrees_E and degreesE, each in the singular too.
    const std::string units = attributes.keyword("units");
    if (units.ends_with("_e") || units == "degreee" || units == "degreese") return 0;
    if (units.ends_with("_n") || units == "degreen" || units == "degreesn") return 1;
    if (const Role role = role_by_words(attributes.text("units"))) return role;
  }
  return is_elevation(variable) ? 2 : role_by_words(attributes.keyword("axis"));
}

template <size_t N>
std::array<const NetcdfVariable*, N> by_role(std::vector<const NetcdfVariable*> left) {
  std::array<const NetcdfVariable*, N> sorted{};
  if (left.size() < 2) return sorted;
  const size_t roles = std::min(N, left.size());
  const auto assign = [&](const auto& role_of) {
    std::erase_if(left, [&](const NetcdfVariable* variable) {
      const Role role = role_of(*variable);
      if (!role || *role >= roles || sorted[*role] != nullptr) return false;
      sorted[*role] = variable;
      return true;
    });
  };
  // Names such as "nodey" and "nodex" are told by the first letter in which they differ.
  const size_t common =
      std::ranges::mismatch(left[0]->name, left[1]->name).in1 - left[0]->name.begin();
  assign(role_by_attributes);
  assign([](const NetcdfVariable& each) { return role_by_words(each.name); });
  assign(
      [](const NetcdfVariable& each) { return role_by_words(each.attributes.text("long_name")); });
  assign([&](const NetcdfVariable& each) {
    return common < each.name.size() ? role_by_words(each.name.substr(common, 1)) : Role();
  });
  assign([&](const NetcdfVariable&) {
    return Role(std::ranges::find(sorted, nullptr) - sorted.begin());
  });
  return sorted;
}

bool is_longitude_or_latitude(const NetcdfVariable* variable) {
  const std::string name = variable->attributes.text("standard_name");
  if (name == "longitude" || name == "latitude")
    return !metres_per(variable->attributes.text("units"));
  // Angles about a rotated pole would be mistaken for true ones in the outputs.
  return radians_per_unit(*variable) && !name.starts_with("grid_");
}

}  // namespace

CoordinateVariables sort_coordinates(const std::vector<const NetcdfVariable*>& listed) {
  std::vector<const NetcdfVariable*> angles;
  std::vector<const NetcdfVariable*> lengths;
  std::ranges::partition_copy(listed, std::back_inserter(angles), std::back_inserter(lengths),
                              is_longitude_or_latitude);
  return {by_role<2>(angles), by_role<3>(angles.size() < 2 ? listed : lengths)};
}

std::optional<double> radians_per_unit(const NetcdfVariable& variable) {
  const std::string units = lowercase(variable.attributes.text("units"));
  if (units.find("deg") != std::string::npos || units.find("°") != std::string::npos)
    return std::numbers::pi / 180;
  if (variable.attributes.keyword("units").starts_with("rad")) return 1;
  return std::nullopt;
}

bool is_elevation(const NetcdfVariable& variable) {
  const std::string name = variable.attributes.text("standard_name");
  return variable.attributes.contains("positive") ||
         (role_by_words(name) == 2 && !name.ends_with("_coordinate"));
}

}  // namespace fencil
