#include <algorithm>
#include <set>

#include "frontend/support/error.hpp"
#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/netcdf.hpp"

namespace fencil {
namespace {

/// The variables that are there to describe others, by CF's and UGRID's conventions.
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
  return names;
}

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

}  // namespace

LazyArray open_netcdf_variable(const std::filesystem::path& path, const std::string& variable) {
  const auto reader = std::make_shared<const NetcdfReader>(path);
  const NetcdfReader& file = *reader;
  const double version = file.attributes().number(kFormatAttribute).value_or(kFormatVersion);
  if (version > kFormatVersion) {
    fail("{} has fencil's format {}, but this version reads format {}\nnote: use a newer fencil",
         file.name(), version, kFormatVersion);
  }
  const NetcdfVariable* found = variable.empty() ? &only_data_variable(file) : &file.get(variable);
  LazyArray array;
  array.read = [reader, found](const Part& part) { return reader->read(*found, part); };
  // Attributes decide the type, and reading nothing applies them.
  array.dtype = array.read(Part::whole(std::vector<int64_t>(found->shape.size()))).dtype;
  array.shape = found->shape;
  array.dimensions = found->dimensions;
  array.order = row_major(array.shape.size());
  for (std::string& dimension : array.dimensions) {
    const std::string axis = file.attributes().text(kAxisAttributePrefix + dimension);
    if (!axis.empty()) dimension = axis;
  }
  return array;
}

}  // namespace fencil
