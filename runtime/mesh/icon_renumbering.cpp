#include "runtime/mesh/icon_renumbering.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/mesh/icon_variables.hpp"
#include "runtime/mesh/lattice/host_numbering.hpp"

namespace fencil {
namespace {

constexpr const char* kRenumberingAttribute = "fencil_renumbering";
constexpr int kRenumberingVersion = 1;
constexpr const char* kOriginalUuidAttribute = "uuidOfOriginalHGrid";

std::string permutation_name(Location location) {
  return fmt::format("original_{}_index", noun_of(location));
}

/// The longest range of numbers that lies within one zone. A zone is a range that the file states,
/// or a run of one refinement value at either end, which is how icon4py finds the zones.
NumberRange largest_zone(const Mesh& mesh, Location location) {
  const std::vector<std::string> names = mesh.variable_names();
  const auto values_of = [&](std::string_view before, std::string_view after) {
    const std::string name = fmt::format("{}{}{}", before, noun_of(location)[0], after);
    return std::ranges::count(names, name) > 0 ? to_doubles(mesh.variable(name))
                                               : std::vector<double>();
  };
  const int64_t count = mesh.count(location);
  std::set<int64_t> cuts = {0, count};
  const auto cut_at = [&](double number) {
    if (number > 0 && number < static_cast<double>(count))
      cuts.insert(static_cast<int64_t>(number));
  };
  for (const double start : values_of("start_idx_", "")) cut_at(start - 1);
  for (const double end : values_of("end_idx_", "")) cut_at(end);
  std::vector<double> marks = values_of("refin_", "_ctrl");
  for (const bool is_reversed : {false, true}) {
    for (auto run = marks.begin(); run != marks.end();) {
      const double mark = *run;
      run = std::find_if(run + 1, marks.end(), [&](double other) { return other != mark; });
      if (std::isnan(mark) || std::find(run, marks.end(), mark) != marks.end()) break;
      cut_at(static_cast<double>(is_reversed ? marks.end() - run : run - marks.begin()));
    }
    std::ranges::reverse(marks);
  }
  NumberRange largest;
  for (int64_t first = 0; const int64_t stop : cuts) {
    if (stop - first > largest.stop - largest.first) largest = {first, stop};
    first = stop;
  }
  return largest;
}

/// The location whose numbers a table holds, or nothing for another variable.
std::optional<Location> target_of_table(std::string_view variable) {
  const auto find_in = [&](const auto& connectivities) -> std::optional<Location> {
    const auto found =
        std::ranges::find(connectivities, variable, &BaseConnectivity::icon_variable);
    return found == connectivities.end() ? std::nullopt : std::optional(found->target);
  };
  const std::optional<Location> base = find_in(kBaseConnectivities);
  return base ? base : find_in(kStoredConnectivities);
}

/// Whether a variable such as `cell_index` only counts the elements.
bool counts_elements(const std::string& name, const Array& values) {
  const auto is_named = [&](Location l) { return name == noun_of(l) + std::string("_index"); };
  if (std::ranges::none_of(kLocations, is_named)) return false;
  const std::vector<double> numbers = to_doubles(values);
  return std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; }) ==
         numbers.end();
}

/// For each dimension of the variable, the location along it.
std::vector<std::optional<Location>> locations_along(const NetcdfVariable& variable,
                                                     const Mesh& mesh) {
  constexpr std::array<std::string_view, 9> kOthers = {
      "nc", "nv", "ne", "no", "max_chdom", "two_grf", "cell_grf", "edge_grf", "vert_grf"};
  std::vector<std::optional<Location>> locations;
  for (const std::string& dimension : variable.dimensions) {
    const auto fits = [&](Location l) { return mesh.count(l) == variable.shape[locations.size()]; };
    std::optional<Location> location = mesh.location_of_dimension(dimension);
    if (location && !fits(*location)) location.reset();
    const auto likely = std::ranges::find_if(kLocations, fits);
    if (!location && likely != kLocations.end() && std::ranges::count(kOthers, dimension) == 0) {
      fail(
          "{} cannot be renumbered, since it is unclear whether the dimension `{}` of `{}` runs "
          "over its elements\nnote: rename the dimension to `{}` if it does, or remove the "
          "variable",
          mesh.name(), dimension, variable.name, noun_of(*likely));
    }
    locations.push_back(location);
  }
  return locations;
}

}  // namespace

void renumber_icon_grid(NetcdfContents& grid, const Mesh& mesh, const Lattice& lattice) {
  PerLocation<NumberRange> movable;
  for (const Location location : kLocations) movable[location] = largest_zone(mesh, location);
  const auto found = number_along(lattice, movable);
  if (!found) {
    fail("{} cannot be renumbered, since no whole row of its lattice lies within one zone",
         mesh.name());
  }
  const auto old = std::make_shared<PerLocation<Order>>();
  UuidHash uuid;
  const std::string original = grid.attributes.text(kUuidAttribute);
  for (const char letter : original) uuid.add(letter);
  for (const Location location : kLocations) {
    (*old)[location].assign((*found)[location].begin(), (*found)[location].end());
    for (const int64_t number : (*old)[location]) uuid.add(number);
    std::erase_if(grid.outputs, [&](const NetcdfOutput& output) {
      return output.variable.name == permutation_name(location);
    });
    NetcdfVariable numbers{
        permutation_name(location), DType::Int32, {noun_of(location)}, {mesh.count(location)}};
    numbers.attributes.set_text(
        "long_name",
        fmt::format("index of each {} in the grid {}", noun_of(location), kOriginalUuidAttribute));
    grid.outputs.push_back({numbers, [shape = numbers.shape] {
                              Array array = Array::zeros(DType::Int32, shape);
                              std::iota(array.data<int32_t>(), array.data<int32_t>() + shape[0], 1);
                              return array;
                            }});
  }
  for (NetcdfOutput& output : grid.outputs) {
    output.values = [old, values = std::move(output.values), name = output.variable.name,
                     locations = locations_along(output.variable, mesh)] {
      Array array = values();
      if (counts_elements(name, array)) return array;
      if (const std::optional<Location> target = target_of_table(name)) {
        const Order renumbered = inverse((*old)[*target]);
        for (int32_t& entry : std::span(array.data<int32_t>(), array.size()))
          entry = entry > 0 ? static_cast<int32_t>(renumbered[entry - 1] + 1) : entry;
      }
      LazyArray moved = std::move(array);
      for (size_t d = 0; d < locations.size(); ++d) {
        if (locations[d]) moved = reordered(moved, d, (*old)[*locations[d]]);
      }
      return moved.whole();
    };
  }
  grid.attributes.set_number(kRenumberingAttribute, kRenumberingVersion, DType::Int32);
  grid.attributes.set_text(kOriginalUuidAttribute, original);
  grid.attributes.set_text(kUuidAttribute, uuid.text());
  // These name a published grid, whose data would no longer fit.
  grid.attributes.set_number("number_of_grid_used", 0, DType::Int32);
  grid.attributes.values.erase("ICON_grid_file_uri");
}

bool is_renumbering_of(const Mesh& mesh, const std::string& uuid) {
  const NetcdfReader* file = mesh.parts().file.get();
  if (!file || file->attributes().number(kRenumberingAttribute) != kRenumberingVersion)
    return false;
  const std::string original = file->attributes().text(kOriginalUuidAttribute);
  return !uuid.empty() && !original.empty() && !are_other_grids(uuid, original);
}

std::vector<double> original_numbers(const Mesh& mesh, Location location) {
  return to_doubles(mesh.variable(permutation_name(location)));
}

}  // namespace fencil
