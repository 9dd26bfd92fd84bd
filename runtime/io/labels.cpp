#include "runtime/io/labels.hpp"

#include <algorithm>

namespace fencil {
namespace {

using Kind = Coordinate::Kind;

/// Reads a variable as a coordinate, at the `picks` and without dimensions of length 1 that are no
/// axes. Returns nothing if it has any other dimension that `axis_of` lacks, but for the corners of
/// bounds.
std::optional<Coordinate> read_along(const NetcdfReader& file, const NetcdfVariable* variable,
                                     Kind kind, const std::map<std::string, std::string>& axis_of,
                                     const std::map<std::string, int64_t>& picks = {}) {
  if (!variable || !variable->dtype) return std::nullopt;
  Coordinate coordinate{.kind = kind,
                        .variable = {.name = variable->name, .attributes = variable->attributes},
                        .file = file.name()};
  // A coordinate with more axes is as large as the field, and each rank would hold it whole.
  const size_t most_axes = kind == Kind::Bounds ? 3 : 2;
  Part part = Part::whole(variable->shape);
  for (size_t d = 0; d < part.shape.size(); ++d) {
    const std::string& dimension = variable->dimensions[d];
    const bool is_corner = kind == Kind::Bounds && d + 1 == part.shape.size();
    const bool is_axis = axis_of.contains(dimension);
    const bool is_spare = !is_axis || (d == 0 && part.shape.size() > most_axes);
    if (!is_corner && (picks.contains(dimension) || (part.shape[d] == 1 && is_spare))) {
      part.start[d] = picks.contains(dimension) ? picks.at(dimension) : 0;
      part.shape[d] = 1;
      continue;
    }
    if (is_axis == is_corner) return std::nullopt;
    coordinate.axes.push_back(is_corner ? "" : axis_of.at(dimension));
    coordinate.first.push_back(describe_dimension(file, dimension).first);
    coordinate.variable.dimensions.push_back(dimension);
    coordinate.variable.shape.push_back(part.shape[d]);
  }
  if (coordinate.axes.size() > most_axes) return std::nullopt;
  coordinate.values = file.read(*variable, part);
  coordinate.values.shape = coordinate.variable.shape;
  coordinate.values.dimensions = coordinate.variable.dimensions;
  coordinate.variable.dtype = coordinate.values.dtype;
  Attributes& attributes = coordinate.variable.attributes;
  attributes = without_encoding(attributes);
  // These attributes name variables that are not copied along.
  for (const char* name : {"formula_terms", "coordinates", "climatology", "edges", "mesh"})
    attributes.values.erase(name);
  if (kind == Kind::OfDimension && holds_indices(file, *variable)) coordinate.kind = Kind::Indices;
  return coordinate;
}

bool has_indices(const LazyArray& field, const std::string& axis, int64_t first, int64_t extent) {
  const size_t at = std::ranges::find(field.dimensions, axis) - field.dimensions.begin();
  return at < field.dimensions.size() && field.shape[at] == extent &&
         field.first_index(at) == first;
}

/// Whether the field has each axis of the coordinate, with the same indices.
bool applies_to(const Coordinate& coordinate, const LazyArray& field) {
  for (size_t d = 0; d < coordinate.axes.size(); ++d) {
    if (!coordinate.axes[d].empty() &&
        !has_indices(field, coordinate.axes[d], coordinate.first[d], coordinate.values.shape[d]))
      return false;
  }
  return true;
}

/// Whether one of `others` offers `field` other points than `coordinate` of `home` does.
bool is_disputed(const Coordinate& coordinate, const Labels& home, const LazyArray& field,
                 std::span<const Labelled> others) {
  return std::ranges::any_of(others, [&](const Labelled& other) {
    const Coordinate* rival =
        other.array.labels ? counterpart(coordinate, home, *other.array.labels) : nullptr;
    return rival && applies_to(*rival, field) &&
           compare(coordinate, *rival).kind != Agreement::Kind::Same;
  });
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

AxisRole Coordinate::role() const {
  return kind == Kind::Indices ? AxisRole::None : role_of(variable.attributes);
}

bool Coordinate::is_time() const {
  return (role() == AxisRole::None ? role_by_name(variable.name) : role()) == AxisRole::T;
}

const Coordinate* Labels::along(std::string_view axis) const {
  const auto found = std::ranges::find_if(coordinates, [&](const auto& coordinate) {
    return coordinate->is_of_dimension() && coordinate->axes[0] == axis;
  });
  return found == coordinates.end() ? nullptr : found->get();
}

bool Labels::is_horizontal(std::string_view axis) const {
  return std::ranges::any_of(coordinates, [&](const auto& coordinate) {
    return coordinate->role() >= AxisRole::Y && std::ranges::count(coordinate->axes, axis) > 0;
  });
}

Coordinate read_coordinate(const NetcdfReader& file, const FileDimension& dimension,
                           const std::string& axis) {
  return *read_along(file, dimension.coordinate, Kind::OfDimension, {{dimension.name, axis}});
}

std::shared_ptr<const Labels> read_labels(const NetcdfReader& file, const NetcdfVariable& variable,
                                          const std::map<std::string, std::string>& axis_of,
                                          const std::map<std::string, int64_t>& picks) {
  const Attributes& attributes = variable.attributes;
  Labels labels{.is_read = true};
  for (const char* name : kDescriptiveAttributes) {
    if (attributes.contains(name)) labels.attributes.values[name] = attributes.values.at(name);
  }
  const auto add = [&](const NetcdfVariable* stored, Kind kind) {
    std::optional<Coordinate> found = read_along(file, stored, kind, axis_of, picks);
    if (!found) return;
    if (found->axes.empty()) {
      if (labels.record || !found->is_time() || found->kind == Kind::Indices ||
          stored->attributes.keyword("standard_name").starts_with("forecast_"))
        return;
      found->axes = {""};
      found->first = {0};
      labels.record = std::make_shared<Coordinate>(std::move(*found));
      return;
    }
    std::optional<Coordinate> bounds = read_along(
        file, file.find(stored->attributes.text("bounds")), Kind::Bounds, axis_of, picks);
    if (bounds && bounds->axes.size() != found->axes.size() + 1) bounds.reset();
    if (!bounds) found->variable.attributes.values.erase("bounds");
    labels.coordinates.push_back(std::make_shared<Coordinate>(std::move(*found)));
    if (bounds) labels.coordinates.push_back(std::make_shared<Coordinate>(*bounds));
  };
  for (const std::string& name : variable.dimensions) {
    const FileDimension dimension = describe_dimension(file, name);
    add(dimension.coordinate, Kind::OfDimension);
    if (!axis_of.contains(name)) continue;
    // fencil itself has numbered a name such as K_2.
    const bool is_named = !dimension.coordinate &&
                          (dimension.axis.empty() || !name.starts_with(dimension.axis + "_"));
    labels.dimensions[axis_of.at(name)] = {is_named ? name : "", dimension.first, dimension.extent,
                                           dimension.is_time() && dimension.extent > 0};
  }
  for (const std::string& name : attributes.words("coordinates")) {
    const NetcdfVariable* stored = file.find(name);
    if (stored && !(stored->has_dimension(name) && variable.has_dimension(name)))
      add(stored, Kind::Auxiliary);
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
  if (!labels.own) labels.own = field.labels;
  const std::map<std::string, const Coordinate*> chosen = choose_coordinates(field, others, labels);
  for (const Labelled& other : others) {
    if (!other.array.labels) continue;
    const Labels& offered = *other.array.labels;
    for (const auto& [axis, dimension] : offered.dimensions) {
      if (has_indices(field, axis, dimension.first, dimension.extent))
        labels.dimensions.try_emplace(axis, dimension);
    }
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
      if (coordinate->kind == Kind::Auxiliary &&
          (counterpart(*coordinate, offered, labels) ||
           is_disputed(*coordinate, offered, field, others))) {
        labels.uncertain.insert(coordinate->axes.begin(), coordinate->axes.end());
        continue;
      }
      std::erase_if(labels.coordinates, [&](const auto& known) {
        return coordinate->kind == Kind::OfDimension && known->kind == Kind::Indices &&
               known->axes == coordinate->axes;
      });
      labels.coordinates.push_back(coordinate);
      if (!labels.grid_mapping && coordinate->role() >= AxisRole::Y)
        labels.grid_mapping = offered.grid_mapping;
    }
  }
  return std::make_shared<Labels>(std::move(labels));
}

}  // namespace fencil
