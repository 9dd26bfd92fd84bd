#include "runtime/mesh/table_axes.hpp"

#include <algorithm>
#include <tuple>

#include "runtime/io/names.hpp"
#include "runtime/mesh/file_placement.hpp"

namespace fencil {
namespace {

bool has_any_of(const std::string& name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

/// Whether a dimension's lower-case `name` has a word for `location` in it.
bool mentions_location(const std::string& name, Location location) {
  if (location == Location::Cell)
    return has_any_of(name, {"face", "cell", "elem", "nele", "triangle", "polygon"});
  if (location == Location::Edge) return has_any_of(name, {"edge"});
  return has_any_of(name, {"node", "vert", "point"});
}

bool sounds_like_slots(const std::string& name) {
  return name == "nv" || has_any_of(name, {"max", "slot", "corner", "neighb", "degree", "_per_"}) ||
         std::ranges::any_of(std::array{"two", "three", "four", "five", "six"},
                             [&](const char* number) { return name.ends_with(number); });
}

/// Whether `variable` has the table's `axis` and not its other one.
bool has_only_axis(const NetcdfVariable& variable, const NetcdfVariable& table, int axis) {
  return std::ranges::count(variable.dimensions, table.dimensions[axis]) > 0 &&
         std::ranges::count(variable.dimensions, table.dimensions[1 - axis]) == 0;
}

/// Whether a topology or a variable of data says that the axis runs over `location`.
bool is_declared_axis(const NetcdfReader& file, const NetcdfVariable& table, int axis,
                      Location location) {
  const std::string word = ugrid_word(location);
  return std::ranges::any_of(file.variables(), [&](const NetcdfVariable& variable) {
    return variable.attributes.text(word + "_dimension") == table.dimensions[axis] ||
           (variable.attributes.keyword("location") == word &&
            has_only_axis(variable, table, axis));
  });
}

}  // namespace

std::optional<int> evident_element_axis(const NetcdfReader& file, const NetcdfVariable& table,
                                        const TableEnds& ends) {
  if (table.shape.size() != 2) return 0;
  // No real table has both more slots than this and more slots than rows.
  constexpr int64_t kManySlots = 32;
  const auto evidence = [&](int axis) {
    const std::string name = lowercase(table.dimensions[axis]);
    // Where the locations are unknown, a short axis with a location's name may hold the targets.
    const auto of_source = [&](const auto& is_of) {
      if (ends.base) return is_of(ends.base->source);
      return table.shape[axis] >= table.shape[1 - axis] && std::ranges::any_of(kLocations, is_of);
    };
    return std::array{
        table.dimensions[axis] == ends.source_dimension,
        table.shape[axis] == ends.sources,
        of_source([&](Location each) { return is_declared_axis(file, table, axis, each); }),
        table.shape[axis] > std::max(kManySlots, table.shape[1 - axis]),
        of_source([&](Location each) { return conventional_location(name) == each; }),
        !sounds_like_slots(name),
        of_source([&](Location each) { return mentions_location(name, each); }),
        !ends.base || !mentions_location(name, ends.base->target)};
  };
  const std::array both = {evidence(0), evidence(1)};
  if (both[0] == both[1]) return std::nullopt;
  return both[1] > both[0] ? 1 : 0;
}

int use_as_element_axis(const NetcdfReader& file, const NetcdfVariable& table, int axis) {
  if (table.shape[axis] < table.shape[1 - axis]) return 0;
  int use = 0;
  for (const NetcdfVariable& variable : file.variables()) {
    if (variable.name != table.dimensions[axis] && has_only_axis(variable, table, axis))
      use = std::max(use, variable.shape.size() == 1 ? 2 : 1);
  }
  return use;
}

}  // namespace fencil
