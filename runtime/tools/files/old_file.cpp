#include "runtime/tools/files/old_file.hpp"

#include <algorithm>

#include "frontend/support/error.hpp"
#include "runtime/io/netcdf_copy.hpp"
#include "runtime/tools/files/element_order.hpp"
#include "runtime/tools/files/mesh_coordinates.hpp"

namespace fencil {
namespace {

constexpr int kNoDimension = DimensionMatcher::kNoDimension;

std::vector<FileDimension> dimensions_of(const NetcdfReader& file, const NetcdfVariable& variable) {
  std::vector<FileDimension> all(variable.dimensions.size());
  std::ranges::transform(variable.dimensions, all.begin(),
                         [&](const std::string& name) { return describe_dimension(file, name); });
  return all;
}

/// Returns the field's coordinate along an axis, or null if it has none or only indices.
const Coordinate* coordinate_of(const NamedArray& field, size_t axis) {
  const Coordinate* found =
      field.array.labels ? field.array.labels->along(field.array.dimensions[axis]) : nullptr;
  return found && found->kind == Coordinate::Kind::OfDimension ? found : nullptr;
}

bool has_coordinate(const NetcdfReader& file, const FileDimension& dimension) {
  return dimension.coordinate && !holds_indices(file, *dimension.coordinate);
}

}  // namespace

std::shared_ptr<const NetcdfReader> open_old_file(const std::filesystem::path& path) {
  // A file that is shorter than any format's signature is a placeholder, as `mktemp` or `echo`
  // makes.
  constexpr uintmax_t kShortest = 4;
  std::error_code absent;
  if (std::filesystem::file_size(path, absent) < kShortest || absent) return nullptr;
  try {
    auto file = std::make_shared<const NetcdfReader>(path);
    check_format(*file);
    return file;
  } catch (Error& error) {
    error.add_note(
        {fmt::format("writing {} would lose what it holds; remove it, or write to another file",
                     path.string())});
    throw;
  }
}

void fit_grid_to_old_file(NetcdfContents& grid, const std::filesystem::path& path) {
  const std::shared_ptr<const NetcdfReader> old = open_old_file(path);
  if (!old) return;
  std::vector<std::string> lost;
  for (const NetcdfVariable& variable : old->variables()) {
    const auto same =
        std::ranges::find(grid.outputs, variable.name,
                          [](const NetcdfOutput& output) { return output.variable.name; });
    if (same == grid.outputs.end()) {
      lost.push_back(variable.name);
      continue;
    }
    const NetcdfVariable& replacement = same->variable;
    for (size_t d = 0; d < variable.shape.size(); ++d) {
      const std::string& name = variable.dimensions[d];
      const auto at = std::ranges::find(replacement.dimensions, name);
      const bool is_gone = at == replacement.dimensions.end();
      if (is_gone ? variable.shape.size() > replacement.shape.size()
                  : describe_dimension(*old, name).role == AxisRole::T &&
                        replacement.shape[at - replacement.dimensions.begin()] < variable.shape[d])
        lost.push_back(fmt::format("the dimension {} of {}", name, variable.name));
    }
  }
  if (old->has_groups()) lost.emplace_back("its groups");
  // Another program's attributes describe its own grid, and would be wrong for this one.
  if (old->attributes().text("source") != "fencil" &&
      grid_uuid(*old) != grid.attributes.text(kUuidAttribute) && lost.empty())
    lost.emplace_back("the grid that another program wrote there");
  if (!lost.empty())
    fail("writing {} would lose {}\nnote: write to another file", old->name(), list_of_names(lost));
  for (const auto& [name, value] : old->attributes().values) {
    if (!name.starts_with("domain_")) grid.attributes.values.try_emplace(name, value);
  }
}

AxisFit fit_axis(const NetcdfReader& file, const AxisContext& context, const NamedArray& field,
                 size_t axis, const FileDimension& dimension, const Attributes& attributes) {
  const LazyArray& array = field.array;
  const std::string& name = array.dimensions[axis];
  if (array.shape[axis] != dimension.extent) {
    return {.conflict = fmt::format("it has {} entries along {}, where the file's {} has {}",
                                    array.shape[axis], name, dimension.name, dimension.extent)};
  }
  if (array.first_index(axis) != dimension.first) {
    return {.conflict =
                fmt::format("it starts at {} along {}, where the file's {} starts at {}",
                            array.first_index(axis), name, dimension.name, dimension.first)};
  }
  if (const std::optional<Location> location = context.location_of(name)) {
    ElementOrder found = element_order(*context.mesh, *location, file, attributes, dimension);
    if (found.conflict.empty()) return {std::move(found.order)};
    return {.conflict = fmt::format("the file's {} is not known to be that of {}", dimension.name,
                                    context.mesh->name())};
  }
  const Coordinate* own = coordinate_of(field, axis);
  if (!own || !has_coordinate(file, dimension)) return {};
  Agreement agreement = compare(*own, read_coordinate(file, dimension, name));
  if (agreement.kind == Agreement::Kind::Same) return {std::move(agreement.order)};
  return {.conflict = fmt::format("its coordinates along {} are not those of the file's {}", name,
                                  dimension.name)};
}

OldFile::OldFile(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                 const AxisContext& context)
    : file_(open_old_file(path)),
      fields_(fields),
      context_(context),
      matcher_(context.mesh, context.names),
      revision_{file_.get()} {
  for (const NamedArray& field : fields) find_target(field);
  if (!file_) return;
  for (const NetcdfVariable& variable : file_->variables()) {
    if (!is_named(variable.name) && is_generated(*file_, variable))
      generated_.insert(variable.name);
  }
  check_grid();
  for (size_t field = 0; field < fields.size(); ++field) settle(field);
  for (size_t field = 0; field < fields.size(); ++field) join_dimensions(field);
}

void OldFile::refuse(const std::string& field, const std::string& cause) const {
  fail("cannot write `{}` to {}: {}\nnote: write to another file{}", field, file_->name(), cause,
       file_->find(field)
           ? fmt::format(", or to a new variable, as in {}:{}_2", file_->name(), field)
           : "");
}

bool OldFile::is_named(const std::string& variable) const {
  return std::ranges::count(fields_, variable, &NamedArray::name) > 0;
}

void OldFile::find_target(const NamedArray& field) {
  Target& target = targets_.emplace_back();
  target.positions.assign(field.array.shape.size(), kNoDimension);
  target.places.resize(field.array.shape.size());
  if (!file_) return;
  target.variable = file_->find(field.name);
  if (!target.variable) {
    if (std::ranges::count(file_->dimensions(), field.name, &NetcdfDimension::name) > 0)
      refuse(field.name, "a dimension has that name");
    return;
  }
  if (!target.variable->dtype) refuse(field.name, "that variable does not hold numbers");
  const std::vector<FileDimension> dimensions = dimensions_of(*file_, *target.variable);
  target.positions = matcher_.match(context_.describe(field.array.dimensions), dimensions,
                                    attributes_on_mesh(*file_, *target.variable));
  for (int d = 0; d < std::ssize(dimensions); ++d) {
    if (dimensions[d].extent != 1 && std::ranges::count(target.positions, d) == 0) {
      refuse(field.name, fmt::format("the variable would lose its dimension {} = {}",
                                     dimensions[d].name, dimensions[d].extent));
    }
  }
  const Coordinate* own = field.array.labels ? field.array.labels->record.get() : nullptr;
  if (!own) return;
  const std::shared_ptr<const Coordinate> old = read_labels(*file_, *target.variable, {})->record;
  if (old && compare(*own, *old).kind != Agreement::Kind::Same)
    refuse(field.name, fmt::format("the variable would lose its record, which is at another `{}` "
                                   "than the one that was read from {}",
                                   old->variable.name, own->file));
}

void OldFile::check_grid() {
  const auto on_mesh = std::ranges::find_if(fields_, [&](const NamedArray& field) {
    return std::ranges::any_of(field.array.dimensions, [&](const std::string& axis) {
      return context_.location_of(axis).has_value();
    });
  });
  const std::string uuid = grid_uuid(*file_);
  if (on_mesh == fields_.end() || uuid.empty()) return;
  const bool is_other_grid = are_other_grids(uuid, context_.mesh->uuid());
  if (!is_other_grid && !(is_fencils() && context_.mesh->uuid().empty())) return;
  // The uuid applies to the whole file, so it can be dropped only with all that lies on its grid.
  std::vector<std::string> on_grid;
  std::vector<std::string> others;
  for (const NetcdfDimension& stored : file_->dimensions()) {
    const FileDimension dimension = describe_dimension(*file_, stored.name);
    if (!context_.mesh->location_of_dimension(dimension.axis.empty() ? dimension.name
                                                                     : dimension.axis))
      continue;
    on_grid.push_back(stored.name);
    std::ranges::copy(in_the_way_of(stored.name), std::back_inserter(others));
  }
  if (is_other_grid && (!others.empty() || !is_fencils()))
    refuse(on_mesh->name,
           fmt::format("the file belongs to the grid with the uuid {}, and {} has the uuid {}",
                       uuid, context_.mesh->name(), context_.mesh->uuid()));
  if (!others.empty()) return;
  revision_.dropped_attributes.insert(kUuidAttribute);
  for (const std::string& name : on_grid) release(name);
}

void OldFile::check_records(size_t field, size_t axis, const FileDimension& dimension) const {
  if (dimension.role != AxisRole::T && !dimension.has_records) return;
  if (dimension.role != AxisRole::T && is_fencils() && dimension.extent == 0) return;
  const LazyArray& array = fields_[field].array;
  bool keeps_all =
      array.shape[axis] >= dimension.extent && array.first_index(axis) == dimension.first;
  const auto old =
      read_labels(*file_, *targets_[field].variable, {{dimension.name, array.dimensions[axis]}});
  for (const auto& times : old->coordinates) {
    if (!times->gives_points() || !(times->is_of_dimension() || times->is_time())) continue;
    const Coordinate* own = array.labels ? counterpart(*times, *old, *array.labels) : nullptr;
    keeps_all = keeps_all && own && own->gives_points() &&
                compare(*own, *times).kind == Agreement::Kind::Same;
  }
  if (!keeps_all)
    refuse(fields_[field].name,
           fmt::format("the variable would lose records along {}", dimension.name));
}

std::vector<std::string> OldFile::in_the_way_of(const std::string& dimension) const {
  std::vector<std::string> others;
  for (const NetcdfVariable& variable : file_->variables()) {
    if (!variable.has_dimension(dimension) || generated_.contains(variable.name)) continue;
    const auto target = std::ranges::find(targets_, &variable, &Target::variable);
    const auto position =
        std::ranges::find(variable.dimensions, dimension) - variable.dimensions.begin();
    if (target == targets_.end() || std::ranges::count(target->positions, position) == 0)
      others.push_back(variable.name);
  }
  return others;
}

bool OldFile::may_be_horizontal(const std::string& dimension) const {
  const FileDimension found = describe_dimension(*file_, dimension);
  return found.role != AxisRole::Z && !found.is_time() && found.axis != context_.vertical;
}

void OldFile::release(const std::string& dimension) {
  revision_.dropped_dimensions.insert(dimension);
  revision_.dropped_attributes.insert(kAxisAttributePrefix + dimension);
  for (const NetcdfVariable& variable : file_->variables()) {
    if (variable.has_dimension(dimension)) revision_.dropped_variables.insert(variable.name);
  }
  // A projection goes with the last variable that lies in it.
  for (Target& target : targets_) {
    if (!target.variable || !target.variable->has_dimension(dimension) ||
        !may_be_horizontal(dimension))
      continue;
    target.keeps_projection = false;
    const std::string mapping = target.variable->attributes.text("grid_mapping");
    const auto needs_it = [&](const NetcdfVariable& variable) {
      return keeps(variable.name) && variable.attributes.text("grid_mapping") == mapping;
    };
    if (generated_.contains(mapping) && std::ranges::none_of(file_->variables(), needs_it))
      revision_.dropped_variables.insert(mapping);
  }
  // The dimension of an outline's corners goes with the outline.
  for (const NetcdfDimension& corners : file_->dimensions()) {
    int users = 0;
    int dropped = 0;
    for (const NetcdfVariable& variable : file_->variables()) {
      if (!variable.has_dimension(corners.name)) continue;
      ++users;
      dropped +=
          generated_.contains(variable.name) && revision_.dropped_variables.contains(variable.name);
    }
    if (users > 0 && dropped == users) revision_.dropped_dimensions.insert(corners.name);
  }
}

void OldFile::give_up(size_t field, size_t axis, const FileDimension& dimension,
                      const std::string& conflict) {
  check_records(field, axis, dimension);
  if (const std::vector<std::string> others = in_the_way_of(dimension.name); !others.empty()) {
    refuse(fields_[field].name, fmt::format("{}; the dimension {} is also that of {}", conflict,
                                            dimension.name, list_of_names(others)));
  }
  release(dimension.name);
}

void OldFile::settle(size_t field) {
  Target& target = targets_[field];
  if (!target.variable) return;
  const NamedArray& named = fields_[field];
  const auto dimension_of = [&](size_t axis) {
    return describe_dimension(*file_, target.variable->dimensions[target.positions[axis]]);
  };
  for (size_t axis = 0; axis < target.places.size(); ++axis) {
    if (target.positions[axis] == kNoDimension) continue;
    const FileDimension dimension = dimension_of(axis);
    AxisFit found = fit_axis(*file_, context_, named, axis, dimension,
                             attributes_on_mesh(*file_, *target.variable));
    if (found.conflict.empty())
      target.places[axis] = {dimension.name, std::move(found.order)};
    else
      give_up(field, axis, dimension, found.conflict);
  }
  const auto old = named.array.labels ? old_labels(field) : std::make_shared<const Labels>();
  const auto conflicts = misplaced_axes(field, *old);
  for (size_t axis = 0; axis < target.places.size(); ++axis) {
    if (!target.places[axis]) continue;
    const FileDimension dimension = dimension_of(axis);
    if (const auto found = conflicts.find(named.array.dimensions[axis]); found != conflicts.end()) {
      give_up(field, axis, dimension, found->second);
    } else if (is_fencils() && in_the_way_of(dimension.name).empty() &&
               obstacle_to_copying(revision_).empty() && is_outdated(field, axis, *old)) {
      release(dimension.name);
    }
  }
}

void OldFile::join_dimensions(size_t field) {
  Target& target = targets_[field];
  const LazyArray& array = fields_[field].array;
  bool has_joined = false;
  for (size_t axis = 0; axis < target.places.size(); ++axis) {
    std::optional<Place>& place = target.places[axis];
    if (place && revision_.dropped_dimensions.contains(place->dimension)) place.reset();
    if (target.positions[axis] != kNoDimension) continue;
    place = find_place(field, axis);
    has_joined = has_joined || place;
  }
  if (!has_joined || !array.labels) return;
  const auto conflicts = misplaced_axes(field, *old_labels(field));
  for (size_t axis = 0; axis < target.places.size(); ++axis) {
    if (target.positions[axis] == kNoDimension && conflicts.contains(array.dimensions[axis]))
      target.places[axis].reset();
  }
}

std::string OldFile::usual_name(size_t field, size_t axis) const {
  const LazyArray& array = fields_[field].array;
  const std::string& name = array.dimensions[axis];
  if (const Coordinate* own = coordinate_of(fields_[field], axis)) return own->variable.name;
  const std::string of_mesh =
      context_.mesh ? dimension_in_mesh_file(*context_.mesh, name, name == context_.vertical,
                                             array.shape[axis])
                    : "";
  const bool was_read = array.labels && array.labels->dimensions.contains(name);
  return of_mesh.empty() && was_read ? array.labels->dimensions.at(name).name : of_mesh;
}

std::optional<OldFile::Place> OldFile::find_place(size_t field, size_t axis) const {
  const Target& target = targets_[field];
  const NamedArray& named = fields_[field];
  const std::string& name = named.array.dimensions[axis];
  const Coordinate* own = coordinate_of(named, axis);
  const std::optional<Location> location = context_.location_of(name);
  const std::string usual = usual_name(field, axis);
  std::string conflict;
  for (const NetcdfDimension& stored : file_->dimensions()) {
    const auto is_taken = [&](const auto& place) {
      return place && place->dimension == stored.name;
    };
    if (revision_.dropped_dimensions.contains(stored.name) ||
        std::ranges::any_of(target.places, is_taken) ||
        (target.variable && target.variable->has_dimension(stored.name)))
      continue;
    const FileDimension dimension = describe_dimension(*file_, stored.name);
    const bool is_namesake = dimension.name == usual;
    const auto weakest = dimension.role == AxisRole::Z || (own && has_coordinate(*file_, dimension))
                             ? DimensionMatcher::Evidence::Attributes
                             : DimensionMatcher::Evidence::Names;
    if (!is_namesake &&
        (matcher_.match(context_.describe({name}), {dimension}, {}, weakest)[0] != 0 ||
         (own && !has_coordinate(*file_, dimension))))
      continue;
    const Attributes attributes = attributes_along({dimension.name});
    AxisFit found = fit_axis(*file_, context_, named, axis, dimension, attributes);
    if (found.conflict.empty())
      return Place{dimension.name, std::move(found.order), attributes.text("location_index_set")};
    if (location) conflict = found.conflict;
  }
  if (!conflict.empty()) refuse(named.name, conflict);
  return std::nullopt;
}

std::string OldFile::inherited_name(size_t field, size_t axis) const {
  const Target& target = targets_[field];
  return is_fencils() || target.positions[axis] == kNoDimension
             ? ""
             : target.variable->dimensions[target.positions[axis]];
}

bool OldFile::keeps(const std::string& name) const {
  return file_ && ((file_->find(name) && !revision_.dropped_variables.contains(name)) ||
                   (std::ranges::count(file_->dimensions(), name, &NetcdfDimension::name) > 0 &&
                    !revision_.dropped_dimensions.contains(name)));
}

bool OldFile::is_unlimited(const std::string& dimension) const {
  return file_ && std::ranges::any_of(file_->dimensions(), [&](const NetcdfDimension& stored) {
           return stored.is_unlimited &&
                  (dimension.empty() ? !revision_.dropped_dimensions.contains(stored.name)
                                     : stored.name == dimension);
         });
}

}  // namespace fencil
