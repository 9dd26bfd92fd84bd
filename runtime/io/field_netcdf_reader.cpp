#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "frontend/support/error.hpp"
#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/netcdf.hpp"

namespace fencil {
namespace {

const NetcdfVariable& only_data_variable(const NetcdfReader& file) {
  const std::set<std::string> auxiliary = auxiliary_names(file);
  std::vector<std::string> names;
  for (const NetcdfVariable& variable : file.variables()) {
    if (!auxiliary.contains(variable.name)) names.push_back(variable.name);
  }
  if (names.empty()) fail("{} has no data variable", file.name());
  if (names.size() > 1) {
    fail("{0} has several variables: {1}\nnote: name one, as in {0}:{2}", file.name(),
         list_of_names(names), names[0]);
  }
  return file.get(names[0]);
}

int64_t first_index_of(const NetcdfReader& file, const std::string& dimension) {
  const NetcdfVariable* indices = file.find(dimension);
  if (!indices || !indices->attributes.contains(kIndicesAttribute) ||
      indices->dimensions != std::vector{dimension} || indices->shape[0] == 0)
    return 0;
  const std::vector<double> all = to_doubles(file.read_stored(*indices));
  if (!(std::abs(all[0]) < 0x1p53) || all[0] != std::floor(all[0]) ||
      std::ranges::adjacent_find(all, [](double a, double b) { return b != a + 1; }) != all.end()) {
    fail(
        "the indices along `{}` in {} do not count up by 1\nnote: to count from 0, remove their "
        "attribute {}",
        dimension, file.name(), kIndicesAttribute);
  }
  return static_cast<int64_t>(all[0]);
}

/// `pick` is "DIMENSION=INDEX", and `label` names the array in messages.
LazyArray at_index(LazyArray array, const std::string& pick, const std::string& label) {
  const std::string dimension = pick.substr(0, pick.find('='));
  const auto d = std::ranges::find(array.dimensions, dimension) - array.dimensions.begin();
  if (d == std::ssize(array.dimensions)) {
    fail("{} has no dimension `{}`\nnote: it has {}", label, dimension,
         list_of_names(array.dimensions));
  }
  const int64_t first = array.first_index(d);
  int64_t index = first - 1;
  const char* last = pick.data() + pick.size();
  if (std::from_chars(&pick[dimension.size() + 1], last, index).ptr != last || index < first ||
      index >= first + array.shape[d]) {
    fail("{} has no `{}`\nnote: that dimension has {} entries, counted from {}", label, pick,
         array.shape[d], first);
  }
  array.shape[d] = 1;
  array.read = [read = array.read, d, start = index - first](Part part) {
    part.start[d] = start;
    return read(part);
  };
  std::vector<int> kept = row_major(array.shape.size());
  kept.erase(kept.begin() + d);
  return transposed(array, kept);
}

}  // namespace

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

LazyArray open_netcdf_variable(const std::filesystem::path& path, const std::string& variable,
                               std::optional<DType> wanted) {
  return open_netcdf_variable(std::make_shared<const NetcdfReader>(path), variable, wanted);
}

LazyArray open_netcdf_variable(const std::shared_ptr<const NetcdfReader>& reader,
                               const std::string& variable, std::optional<DType> wanted) {
  const NetcdfReader& file = *reader;
  const double version = file.attributes().number(kFormatAttribute).value_or(kFormatVersion);
  if (version > kFormatVersion) {
    fail("{} has fencil's format {}, but this version reads format {}\nnote: use a newer fencil",
         file.name(), version, kFormatVersion);
  }
  std::string name = variable;
  std::vector<std::string> picks;
  while (!file.find(name) && name.find('=', name.rfind(':') + 1) != std::string::npos) {
    const size_t start = name.rfind(':') + 1;
    picks.push_back(name.substr(start));
    name.erase(std::max<size_t>(start, 1) - 1);
  }
  const NetcdfVariable* found = name.empty() ? &only_data_variable(file) : &file.get(name);
  LazyArray array;
  array.read = [reader, found, wanted](const Part& part) {
    return reader->read(*found, part, wanted);
  };
  // Attributes decide the type, and reading nothing applies them.
  array.dtype = array.read(Part::whole(std::vector<int64_t>(found->shape.size()))).dtype;
  array.shape = found->shape;
  array.dimensions = found->dimensions;
  array.order = row_major(array.shape.size());
  for (std::string& dimension : array.dimensions) {
    array.origin.push_back(first_index_of(file, dimension));
    const std::string axis = file.attributes().text(kAxisAttributePrefix + dimension);
    if (!axis.empty()) dimension = axis;
  }
  for (const std::string& pick : picks)
    array = at_index(array, pick, fmt::format("`{}` in {}", found->name, file.name()));
  return array;
}

}  // namespace fencil
