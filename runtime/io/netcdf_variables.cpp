#include "runtime/io/netcdf_variables.hpp"

#include <algorithm>
#include <charconv>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

const NetcdfVariable& unnamed_variable(const NetcdfReader& file, const std::string& namesake) {
  const std::set<std::string> auxiliary = auxiliary_names(file);
  std::vector<std::string> names;
  for (const NetcdfVariable& variable : file.variables()) {
    if (!auxiliary.contains(variable.name)) names.push_back(variable.name);
  }
  if (names.size() != 1 && file.find(namesake)) return file.get(namesake);
  if (names.empty()) fail("{} has no data variable", file.name());
  if (names.size() > 1) {
    fail("{0} has several variables: {1}\nnote: name one, as in {0}:{2}", file.name(),
         list_of_names(names), names[0]);
  }
  return file.get(names[0]);
}

/// `pick` is "DIMENSION=INDEX".
void drop_dimension(OpenVariable& open, const std::string& pick) {
  LazyArray& array = open.array;
  const std::string label = fmt::format("`{}` in {}", open.variable->name, open.file->name());
  const std::string name = pick.substr(0, pick.find('='));
  const auto found = std::ranges::find_if(open.dimensions, [&](const FileDimension& dimension) {
    return dimension.name == name || (dimension.axis == name && !name.empty());
  });
  if (found == open.dimensions.end())
    fail("{} has no dimension `{}`\nnote: it has {}", label, name, list_of_names(array.dimensions));
  const auto d = found - open.dimensions.begin();
  const int64_t first = found->first;
  int64_t index = first - 1;
  const char* last = pick.data() + pick.size();
  const auto [end, error] = std::from_chars(&pick[name.size() + 1], last, index);
  // A negative index counts from the end, unless the dimension has negative indices of its own.
  if (index < 0 && first >= 0) index += first + found->extent;
  if (end != last || error != std::errc() || index < first || index >= first + found->extent) {
    fail("{} has no `{}`\nnote: that dimension has {} entries, counted from {}", label, pick,
         found->extent, first);
  }
  open.picks[found->name] = index - first;
  array.shape[d] = 1;
  array.read = [read = array.read, d, start = index - first](Part part) {
    part.start[d] = start;
    return read(part);
  };
  std::vector<int> kept = row_major(array.shape.size());
  kept.erase(kept.begin() + d);
  array = transposed(array, kept);
  open.dimensions.erase(found);
}

}  // namespace

OpenVariable open_netcdf_variable(std::shared_ptr<const NetcdfReader> file, std::string name,
                                  std::optional<DType> wanted, const std::string& namesake) {
  check_format(*file);
  std::vector<std::string> picks;
  while (!file->find(name) && name.find('=', name.rfind(':') + 1) != std::string::npos) {
    const size_t start = name.rfind(':') + 1;
    picks.push_back(name.substr(start));
    name.erase(std::max<size_t>(start, 1) - 1);
  }
  const NetcdfVariable* variable =
      name.empty() ? &unnamed_variable(*file, namesake) : &file->get(name);
  OpenVariable open{std::move(file), variable};
  LazyArray& array = open.array;
  array.read = [file = open.file, variable, wanted](const Part& part) {
    return file->read(*variable, part, wanted);
  };
  // Attributes decide the type, so read an empty part to learn it.
  array.dtype = array.read(Part::whole(std::vector<int64_t>(variable->shape.size()))).dtype;
  array.shape = variable->shape;
  array.dimensions = variable->dimensions;
  array.order = row_major(array.shape.size());
  for (const std::string& dimension : array.dimensions) {
    open.dimensions.push_back(describe_dimension(*open.file, dimension));
    array.origin.push_back(open.dimensions.back().first);
  }
  for (const std::string& pick : picks) drop_dimension(open, pick);
  return open;
}

}  // namespace fencil
