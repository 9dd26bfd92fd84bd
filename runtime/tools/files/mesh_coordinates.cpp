#include "runtime/tools/files/mesh_coordinates.hpp"

#include "frontend/support/hash.hpp"
#include "runtime/io/conventions.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {
namespace {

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
    const std::optional<MeshCoordinates>& coordinates, Location location,
    const std::string& dimension, const std::function<std::string(const std::string&)>& name_for) {
  if (!coordinates) return {};
  const auto& [angular, units, arrays] = *coordinates;
  const std::string corners = name_for(std::string(noun_of(location)) + "_corner");
  std::vector<NetcdfOutput> outputs;
  for (int axis = 0; axis < 2; ++axis) {
    const auto pick = [&](const char* lon, const char* lat, const char* x, const char* y) {
      return std::string(angular ? (axis == 0 ? lon : lat) : (axis == 0 ? x : y));
    };
    const std::string wish = noun_of(location)[0] + pick("lon", "lat", "x", "y");
    NetcdfVariable center{name_for(wish), DType::Float64, {dimension}, arrays[axis].shape};
    const NetcdfVariable bounds{
        name_for(wish + "_vertices"), DType::Float64, {dimension, corners}, arrays[2 + axis].shape};
    center.attributes.set_text(
        "standard_name",
        pick("longitude", "latitude", "projection_x_coordinate", "projection_y_coordinate"));
    if (!units.empty()) center.attributes.set_text("units", units);
    center.attributes.set_text("bounds", bounds.name);
    outputs.push_back({center, nullptr, arrays[axis]});
    outputs.push_back({bounds, nullptr, arrays[2 + axis]});
  }
  return outputs;
}

bool has_values_of(const NetcdfReader& file, const NetcdfVariable& variable, const Mesh& mesh,
                   const std::string& name, const LazyArray& array, std::optional<Run> among) {
  constexpr int64_t kValuesAtOnce = 1 << 17;
  if (variable.shape != array.shape || array.shape.size() != 1) return false;
  const Run all = among.value_or(Run{0, array.shape[0]});
  const auto digest_of = [&](const std::function<Array(const Part&)>& read) {
    uint64_t digest = 0;
    for_each_part({{all.start}, {all.size()}}, {0}, kValuesAtOnce, [&](const Part& part) {
      const std::vector<double> values = to_doubles(read(part));
      digest = mix_bytes(digest, std::as_bytes(std::span(values)));
    });
    return digest;
  };
  // Each record of a history asks again about all elements.
  const auto of_mesh = [&] { return digest_of(array.read); };
  return digest_of([&](const Part& part) { return file.read(variable, part); }) ==
         (among ? of_mesh() : mesh.remembered(name, of_mesh));
}

}  // namespace fencil
