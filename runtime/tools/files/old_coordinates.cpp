// The part of OldFile that finds what the old file says of a field's points, and compares that with
// what the field says.
#include <algorithm>

#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"
#include "runtime/tools/files/mesh_coordinates.hpp"
#include "runtime/tools/files/old_file.hpp"

namespace fencil {
namespace {

/// The names and units of the coordinates along an axis.
std::set<std::string> coordinates_along(const Labels& labels, const std::string& axis) {
  std::set<std::string> found;
  for (const auto& each : labels.coordinates) {
    if (each->gives_points() && std::ranges::count(each->axes, axis) > 0)
      found.insert(each->variable.name + " " + each->variable.attributes.text("units"));
  }
  return found;
}

bool have_other_projections(const Labels& a, const Labels& b) {
  return a.grid_mapping && b.grid_mapping &&
         are_other_projections(a.grid_mapping->attributes, b.grid_mapping->attributes);
}

/// Whether a file has the very coordinates that a new file would get for the location.
bool has_coordinates_of(const Mesh& mesh, Location location, const NetcdfReader& file,
                        const std::string& dimension) {
  const std::vector<NetcdfOutput> wanted =
      mesh_coordinates(coordinates_of(mesh, location), location, dimension, std::identity());
  const auto is_there = [&](const NetcdfOutput& output) {
    const NetcdfVariable* old = file.find(output.variable.name);
    return old && (old->shape.size() > 1 ||
                   (old->dtype == DType::Float64 &&
                    has_values_of(file, *old, mesh, "written " + old->name, *output.parts)));
  };
  return !wanted.empty() && grid_uuid(file) == mesh.uuid() && std::ranges::all_of(wanted, is_there);
}

}  // namespace

Attributes OldFile::attributes_along(const std::vector<std::string>& dimensions) const {
  Attributes found;
  std::set<std::string> coordinates;
  for (const NetcdfVariable& variable : file_->variables()) {
    for (const std::string& name : variable.attributes.words("coordinates")) {
      if (keeps(name) && !is_named(name)) coordinates.insert(name);
    }
    const auto take = [&](const char* attribute, bool lies_on_its_own) {
      const std::string name = variable.attributes.text(attribute);
      if (!keeps(name) || !file_->find(name)) return;
      const auto& along = (lies_on_its_own ? file_->get(name) : variable).dimensions;
      if (!along.empty() && std::ranges::count(dimensions, along.back()) > 0)
        found.set_text(attribute, name);
    };
    take("grid_mapping", false);
    take("location_index_set", true);
  }
  found.set_text("coordinates", join(std::vector(coordinates.begin(), coordinates.end()), " "));
  return found;
}

std::shared_ptr<const Labels> OldFile::old_labels(size_t field) const {
  const Target& target = targets_[field];
  NetcdfVariable placed;
  std::map<std::string, std::string> axis_of;
  for (size_t axis = 0; axis < target.places.size(); ++axis) {
    const std::string& name = fields_[field].array.dimensions[axis];
    if (!target.places[axis] || context_.location_of(name)) continue;
    placed.dimensions.push_back(target.places[axis]->dimension);
    axis_of[placed.dimensions.back()] = name;
  }
  placed.attributes = attributes_along(placed.dimensions);
  for (const char* name : {"coordinates", "grid_mapping"}) {
    if (target.variable && target.variable->attributes.contains(name))
      placed.attributes.set_text(name, target.variable->attributes.text(name));
  }
  return read_labels(*file_, placed, axis_of);
}

std::map<std::string, std::string> OldFile::misplaced_axes(size_t field, const Labels& old) const {
  LazyArray array = fields_[field].array;
  const std::vector<std::optional<Place>>& places = targets_[field].places;
  std::map<std::string, std::string> conflicts;
  if (!array.labels) return conflicts;
  for (size_t d = 0; d < places.size(); ++d) {
    if (!places[d]) continue;
    const std::string axis = array.dimensions[d];
    array = with_axis_reordered(array, axis, inverse(places[d]->order));
    if (have_other_projections(*array.labels, old) &&
        (old.is_horizontal(axis) || array.labels->is_horizontal(axis)))
      conflicts[axis] =
          fmt::format("its projection is not the file's `{}`", old.grid_mapping->name);
  }
  for (const auto& theirs : old.coordinates) {
    const Coordinate* own = counterpart(*theirs, old, *array.labels);
    if (!own || !own->gives_points() || !theirs->gives_points() || is_named(theirs->variable.name))
      continue;
    const Agreement agreement = compare(*own, *theirs);
    if (agreement.kind == Agreement::Kind::Same && agreement.order.empty()) continue;
    for (const std::string& axis : theirs->axes)
      conflicts[axis] = fmt::format("its coordinate `{}` is not the file's `{}`",
                                    own->variable.name, theirs->variable.name);
  }
  return conflicts;
}

bool OldFile::is_outdated(size_t field, size_t axis, const Labels& old) const {
  const Place& place = *targets_[field].places[axis];
  const LazyArray& array = fields_[field].array;
  const std::string& name = array.dimensions[axis];
  if (!place.order.empty()) return true;
  if (const std::optional<Location> location = context_.location_of(name)) {
    return !place.dimension.starts_with(usual_name(field, axis)) ||
           !has_coordinates_of(*context_.mesh, *location, *file_, place.dimension);
  }
  // An array or an expression says nothing against the old coordinates.
  const Labels* own = array.labels.get();
  if (!own || !own->dimensions.contains(name)) return false;
  if (describe_dimension(*file_, place.dimension).is_time() &&
      !coordinates_along(old, name).empty())
    return false;
  return !place.dimension.starts_with(usual_name(field, axis)) ||
         coordinates_along(*own, name) != coordinates_along(old, name) ||
         (may_be_horizontal(place.dimension) &&
          (own->grid_mapping.has_value() != old.grid_mapping.has_value() ||
           have_other_projections(*own, old)));
}

std::vector<std::string> OldFile::coordinates_within(
    const std::vector<std::string>& dimensions) const {
  std::vector<std::string> names;
  if (!file_) return names;
  for (const NetcdfVariable& variable : file_->variables()) {
    for (const std::string& name : variable.attributes.words("coordinates")) {
      const NetcdfVariable* coordinate = keeps(name) ? file_->find(name) : nullptr;
      if (coordinate && !coordinate->shape.empty() && std::ranges::count(names, name) == 0 &&
          std::ranges::all_of(coordinate->dimensions, [&](const std::string& d) {
            return std::ranges::count(dimensions, d) > 0;
          }))
        names.push_back(name);
    }
  }
  return names;
}

}  // namespace fencil
