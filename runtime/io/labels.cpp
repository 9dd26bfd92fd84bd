#include "runtime/io/labels.hpp"

#include <algorithm>

namespace fencil {
namespace {

using Kind = Coordinate::Kind;

/// Reads a variable as a coordinate. Returns nothing if it has a dimension that `axis_of` lacks,
/// other than the corners of bounds.
std::optional<Coordinate> read_along(const NetcdfReader& file, const NetcdfVariable* variable,
                                     Kind kind, const std::map<std::string, std::string>& axis_of) {
  if (!variable || !variable->dtype || variable->shape.size() < (kind == Kind::Bounds ? 2 : 1))
    return std::nullopt;
  Coordinate coordinate{.kind = kind, .variable = *variable, .file = file.name()};
  for (const std::string& dimension : variable->dimensions) {
    const bool is_corner = kind == Kind::Bounds && &dimension == &variable->dimensions.back();
    if (axis_of.contains(dimension) == is_corner) return std::nullopt;
    coordinate.axes.push_back(is_corner ? "" : axis_of.at(dimension));
    coordinate.first.push_back(describe_dimension(file, dimension).first);
  }
  coordinate.values = file.read(*variable);
  coordinate.variable.dtype = coordinate.values.dtype;
  Attributes& attributes = coordinate.variable.attributes;
  attributes = without_encoding(attributes);
  // These attributes name variables that are not copied along.
  for (const char* name : {"formula_terms", "coordinates", "climatology", "edges", "mesh"})
    attributes.values.erase(name);
  if (kind == Kind::OfDimension && holds_indices(file, *variable)) coordinate.kind = Kind::Indices;
  return coordinate;
}

/// Whether the field has each axis of the coordinate, with the same indices.
bool applies_to(const Coordinate& coordinate, const LazyArray& field) {
  for (size_t d = 0; d < coordinate.axes.size(); ++d) {
    if (coordinate.axes[d].empty()) continue;
    const size_t at =
        std::ranges::find(field.dimensions, coordinate.axes[d]) - field.dimensions.begin();
    if (at == field.dimensions.size() || field.shape[at] != coordinate.values.shape[d] ||
        field.first_index(at) != coordinate.first[d])
      return false;
  }
  return true;
}

/// Returns the coordinate that each axis of `field` is to have. An entry is null where `others`
/// offer several that differ.
std::map<std::string, const Coordinate*> choose_coordinates(const LazyArray& field,
                                                            std::span<const Labelled> others,
                                                            Labels& labels) {
  std::map<std::string, const Coordinate*> chosen;
  for (const std::string& axis : field.dimensions) {
    const Coordinate* own = labels.along(axis);
    if (own && own->kind == Kind::OfDimension) {
      chosen[axis] = own;
      continue;
    }
    for (const Labelled& other : others) {
      const Coordinate* offered = other.array.labels ? other.array.labels->along(axis) : nullptr;
      if (!offered || offered->kind == Kind::Indices) continue;
      labels.uncertain.insert(axis);
      if (!applies_to(*offered, field)) continue;
      const Coordinate*& known = chosen.try_emplace(axis, offered).first->second;
      if (known && compare(*known, *offered).kind != Agreement::Kind::Same) known = nullptr;
    }
  }
  return chosen;
}

}  // namespace

const Coordinate* Labels::along(std::string_view axis) const {
  const auto found = std::ranges::find_if(coordinates, [&](const auto& coordinate) {
    return (coordinate->kind == Kind::OfDimension || coordinate->kind == Kind::Indices) &&
           coordinate->axes[0] == axis;
  });
  return found == coordinates.end() ? nullptr : found->get();
}

Coordinate read_coordinate(const NetcdfReader& file, const FileDimension& dimension,
                           const std::string& axis) {
  return *read_along(file, dimension.coordinate, Kind::OfDimension, {{dimension.name, axis}});
}

std::shared_ptr<const Labels> read_labels(const OpenVariable& open,
                                          const std::vector<std::string>& axes) {
  const NetcdfReader& file = *open.file;
  const Attributes& attributes = open.variable->attributes;
  Labels labels;
  for (const char* name : {"units", "long_name", "standard_name"}) {
    if (attributes.contains(name)) labels.attributes.values[name] = attributes.values.at(name);
  }
  std::map<std::string, std::string> axis_of;
  for (size_t d = 0; d < axes.size(); ++d) {
    if (!axes[d].empty()) axis_of[open.dimensions[d].name] = axes[d];
  }
  const auto add = [&](const NetcdfVariable* variable, Kind kind) {
    std::optional<Coordinate> found = read_along(file, variable, kind, axis_of);
    if (!found) return;
    const std::optional<Coordinate> bounds =
        read_along(file, file.find(variable->attributes.text("bounds")), Kind::Bounds, axis_of);
    if (!bounds) found->variable.attributes.values.erase("bounds");
    labels.coordinates.push_back(std::make_shared<Coordinate>(std::move(*found)));
    if (bounds) labels.coordinates.push_back(std::make_shared<Coordinate>(*bounds));
  };
  for (const FileDimension& dimension : open.dimensions)
    add(dimension.coordinate, Kind::OfDimension);
  for (const std::string& name : attributes.words("coordinates")) {
    const NetcdfVariable* variable = file.find(name);
    // A coordinate with more dimensions is as large as the field, and each rank would hold it
    // whole.
    if (variable && variable->shape.size() <= 2 && !variable->has_dimension(name))
      add(variable, Kind::Auxiliary);
  }
  if (const NetcdfVariable* mapping = file.find(attributes.text("grid_mapping")))
    labels.grid_mapping = {
        mapping->name, DType::Int32, {}, {}, without_encoding(mapping->attributes)};
  return std::make_shared<Labels>(std::move(labels));
}

std::shared_ptr<const Labels> inherited(const LazyArray& field, std::span<const Labelled> others) {
  if (std::ranges::none_of(others,
                           [](const Labelled& other) { return other.array.labels != nullptr; }))
    return field.labels;
  Labels labels = field.labels ? *field.labels : Labels();
  const std::map<std::string, const Coordinate*> chosen = choose_coordinates(field, others, labels);
  for (const Labelled& other : others) {
    if (!other.array.labels) continue;
    const Labels& offered = *other.array.labels;
    // Whether the other field has this field's coordinate along an axis, or has none that
    // conflicts.
    const auto is_shared = [&](const std::string& axis) {
      const auto found = chosen.find(axis);
      const Coordinate* theirs = offered.along(axis);
      return found == chosen.end() ||
             (found->second && (!theirs || theirs->variable.name == found->second->variable.name));
    };
    for (const std::shared_ptr<const Coordinate>& coordinate : offered.coordinates) {
      const auto is_known = [&](const auto& known) {
        return known->kind != Kind::Indices && known->variable.name == coordinate->variable.name;
      };
      if (coordinate->kind == Kind::Indices || !applies_to(*coordinate, field) ||
          !std::ranges::all_of(coordinate->axes, is_shared) ||
          std::ranges::any_of(labels.coordinates, is_known))
        continue;
      std::erase_if(labels.coordinates, [&](const auto& known) {
        return coordinate->kind == Kind::OfDimension && known->kind == Kind::Indices &&
               known->axes == coordinate->axes;
      });
      labels.coordinates.push_back(coordinate);
      if (!labels.grid_mapping && role_of(coordinate->variable.attributes) >= AxisRole::Y)
        labels.grid_mapping = offered.grid_mapping;
    }
  }
  return std::make_shared<Labels>(std::move(labels));
}

}  // namespace fencil
