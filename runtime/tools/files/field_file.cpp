#include "runtime/tools/files/field_file.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "frontend/support/error.hpp"
#include "frontend/support/source.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/netcdf_copy.hpp"
#include "runtime/mesh/mesh_parts.hpp"
#include "runtime/tools/files/mesh_coordinates.hpp"
#include "runtime/tools/files/old_file.hpp"
#include "runtime/tools/files/old_variable.hpp"

namespace fencil {
namespace {

const Labels& labels_of(const LazyArray& array) {
  static const Labels kNoLabels;
  return array.labels ? *array.labels : kNoLabels;
}

/// Whether an input says that the axis is time, with or without a coordinate.
bool runs_along_time(const Labels& labels, const std::string& axis) {
  return labels.dimensions.contains(axis) && labels.dimensions.at(axis).is_time;
}

bool has_location(const std::vector<std::string>& axes) {
  return std::ranges::any_of(
      axes, [](const std::string& axis) { return location_named(axis).has_value(); });
}

/// Lays out one file. Fields keep their names; a dimension or a coordinate whose name is taken
/// gets a number after it.
class FieldFile {
 public:
  enum class Values : uint8_t { NotYetKnown, Final };

  FieldFile(const std::filesystem::path& target, const std::vector<NamedArray>& fields,
            const AxisContext& context, Values values)
      : fields_(fields), context_(context), values_(values), old_(target, fields, context) {
    for (const NamedArray& field : fields) {
      if (!taken_.insert(field.name).second) fail("two fields are named `{}`", field.name);
      check_extents(field);
    }
    if (!old_.file()) {
      contents_.attributes.set_text("Conventions", "CF-1.8");
      contents_.attributes.set_number(kFormatAttribute, kFormatVersion, DType::Int32);
    }
    for (size_t field = 0; field < fields.size(); ++field) add_field(field);
    choose_unlimited_dimension();
    contents_.revision = old_.revision();
  }

  const NetcdfContents& contents(const Amend& amend) {
    if (amend) amend(contents_);
    return contents_;
  }

 private:
  void check_extents(const NamedArray& field) const {
    const LazyArray& array = field.array;
    expect(array.dimensions.size() == array.shape.size(), "every axis of a field has a name");
    for (size_t d = 0; d < array.shape.size(); ++d) {
      const std::optional<Location> location = context_.location_of(array.dimensions[d]);
      if (location && array.shape[d] != context_.mesh->count(*location)) {
        fail("`{}` has {} elements along {}, but {} has {}", field.name, array.shape[d],
             array.dimensions[d], context_.mesh->name(), context_.mesh->count(*location));
      }
    }
  }

  std::string fresh_name(const std::string& wish) {
    std::string name = wish;
    for (int n = 2; old_.keeps(name) || !taken_.insert(name).second; ++n)
      name = fmt::format("{}_{}", wish, n);
    return name;
  }

  /// Returns the role of each axis. CDO wants (time, level, mesh location) or (time, level, y, x).
  /// Where no coordinate says otherwise, a Cartesian field's first axis is its x.
  std::vector<AxisRole> roles_of(const LazyArray& array) const {
    const std::vector<std::string>& axes = array.dimensions;
    std::vector<AxisRole> roles(axes.size(), AxisRole::None);
    for (size_t d = 0; d < axes.size(); ++d) {
      const Coordinate* coordinate = labels_of(array).along(axes[d]);
      if (coordinate && coordinate->kind == Coordinate::Kind::OfDimension)
        roles[d] = role_of(coordinate->variable.attributes);
      if (axes[d] == context_.vertical && roles[d] == AxisRole::None) roles[d] = AxisRole::Z;
      if (roles[d] == AxisRole::None && runs_along_time(labels_of(array), axes[d]))
        roles[d] = AxisRole::T;
      if (location_named(axes[d])) roles[d] = AxisRole::X;
    }
    if (has_location(axes)) return roles;
    for (const AxisRole role : {AxisRole::X, AxisRole::Y}) {
      const auto free = std::ranges::find(roles, AxisRole::None);
      if (free != roles.end() && std::ranges::count(roles, role) == 0) *free = role;
    }
    return roles;
  }

  /// Picks the file's one unlimited dimension, which must come first in every variable that has it.
  /// CDO skips a variable with a dimension ahead of its levels, unless that dimension is unlimited
  /// and so passes for time.
  void choose_unlimited_dimension() {
    if (old_.is_unlimited()) return;
    const std::vector<NetcdfOutput>& outputs = contents_.outputs;
    for (const Made& made : made_) {
      const std::string& name = made.name;
      if (!may_be_unlimited_.contains(name) ||
          std::ranges::any_of(outputs, [&](const NetcdfOutput& output) {
            return output.variable.has_dimension(name) && output.variable.dimensions[0] != name;
          }))
        continue;
      contents_.unlimited = name;
      if (old_.is_fencils() && !made.is_time &&
          std::ranges::none_of(
              outputs, [&](const NetcdfOutput& output) { return output.variable.name == name; }))
        add_indices(name, 0, made.extent, AxisRole::T);
      return;
    }
  }

  void add_generated(NetcdfOutput output) {
    output.variable.attributes.set_text(kGeneratedAttribute, output.variable.name);
    contents_.outputs.push_back(std::move(output));
  }

  void add_indices(const std::string& name, int64_t first, int64_t extent, AxisRole role) {
    const DType dtype =
        first > -INT32_MAX && first + extent <= INT32_MAX ? DType::Int32 : DType::Int64;
    NetcdfVariable variable{name, dtype, {name}, {extent}};
    if (role != AxisRole::None)
      variable.attributes.set_text("axis", {" TZYX"[static_cast<int>(role)]});
    if (first != 0) variable.attributes.set_number(kIndicesAttribute, 1, DType::Int32);
    const auto values = [dtype, first, extent] {
      Array array = Array::zeros(dtype, {extent});
      dispatch(dtype, [&]<typename T>(T) {
        for (int64_t i = 0; i < extent; ++i) array.data<T>()[i] = static_cast<T>(first + i);
      });
      return array;
    };
    // In fencil's own file the indices get no mark, so that they count as data once a user has
    // changed them.
    old_.is_fencils() ? contents_.outputs.push_back({variable, values})
                      : add_generated({variable, values});
  }

  /// Adds an input's coordinate with its bounds, along `dimensions`.
  void add_copy(const Labels& labels, const Coordinate& coordinate, const std::string& name,
                const std::vector<std::string>& dimensions) {
    NetcdfVariable variable = coordinate.variable;
    variable.name = name;
    variable.dimensions = dimensions;
    const std::string wish = variable.attributes.text("bounds");
    variable.attributes.values.erase("bounds");
    for (const auto& bounds : labels.coordinates) {
      if (bounds->kind != Coordinate::Kind::Bounds || bounds->variable.name != wish) continue;
      const auto [corners, is_new] = corners_.try_emplace(bounds->values.shape.back());
      if (is_new) corners->second = fresh_name(bounds->variable.dimensions.back());
      std::vector<std::string> with_corners = dimensions;
      with_corners.push_back(corners->second);
      if (with_corners.size() != bounds->axes.size()) continue;
      variable.attributes.set_text("bounds", fresh_name(wish));
      add_copy({}, *bounds, variable.attributes.text("bounds"), with_corners);
    }
    add_generated({variable, [values = coordinate.values] { return values; }});
  }

  /// The preferred name for a new dimension, which may turn out to be taken.
  std::string wish_for(size_t field, size_t d) const {
    const std::string& axis = fields_[field].array.dimensions[d];
    std::string wish = old_.inherited_name(field, d);
    if (wish.empty()) wish = old_.usual_name(field, d);
    const std::optional<Location> location = context_.location_of(axis);
    return !wish.empty() ? wish : location ? noun_of(*location) : axis;
  }

  /// Returns the dimension for an axis that has none in the old file. Fields that agree share one.
  std::string new_dimension(size_t field, size_t d, AxisRole role) {
    const LazyArray& array = fields_[field].array;
    const std::string& axis = array.dimensions[d];
    const Labels& labels = labels_of(array);
    const Coordinate* coordinate = labels.along(axis);
    if (coordinate && coordinate->kind == Coordinate::Kind::Indices) coordinate = nullptr;
    const std::string wish = wish_for(field, d);
    const int64_t first = array.first_index(d);
    const int64_t extent = array.shape[d];
    for (const Made& made : made_) {
      if (made.axis != axis || made.wish != wish || made.first != first || made.extent != extent)
        continue;
      if (!coordinate || !made.coordinate) return made.name;
      const Agreement agreement = compare(*made.coordinate, *coordinate);
      if (agreement.kind == Agreement::Kind::Same && agreement.order.empty()) return made.name;
    }
    const std::string name = fresh_name(wish);
    const bool is_time = runs_along_time(labels, axis);
    made_.push_back({axis, wish, first, extent, coordinate, name, is_time});
    const std::optional<Location> location = context_.location_of(axis);
    const std::string usual = location ? noun_of(*location) : axis;
    // Edges that fencil numbered are told from another program's by this attribute.
    if (name != usual || (location == Location::Edge && !old_.is_fencils()))
      contents_.attributes.set_text(kAxisAttributePrefix + name, usual);
    if (location) {
      add_mesh_coordinates(*location, name);
    } else if (coordinate) {
      add_copy(labels, *coordinate, name, {name});
    } else if (first != 0 || (role != AxisRole::None && !is_time && wish == axis &&
                              !location_named(axis) && !could_mislead(labels, axis))) {
      add_indices(name, first, extent, role);
    }
    return name;
  }

  /// Whether readers would take the indices of an axis for its true coordinates.
  static bool could_mislead(const Labels& labels, const std::string& axis) {
    constexpr std::array kAngles = {"lat", "lon", "latitude", "longitude"};
    return labels.uncertain.contains(axis) || std::ranges::count(kAngles, lowercase(axis)) > 0;
  }

  void add_mesh_coordinates(Location location, const std::string& dimension) {
    const Mesh& mesh = *context_.mesh;
    if (old_.is_fencils() && !mesh.uuid().empty())
      contents_.attributes.set_text(kUuidAttribute, mesh.uuid());
    const auto name_for = [&](const std::string& wish) { return fresh_name(wish); };
    const auto shared = context_.coordinates.find(location);
    const std::optional<MeshCoordinates> coordinates =
        shared == context_.coordinates.end() ? coordinates_of(mesh, location) : shared->second;
    for (NetcdfOutput& output : mesh_coordinates(coordinates, location, dimension, name_for)) {
      if (output.variable.shape.size() == 1) auxiliary_.push_back(output.variable);
      add_generated(std::move(output));
    }
  }

  /// Adds the inputs' auxiliary coordinates and projection, where a dimension of theirs is new.
  /// `dimensions` has one for each axis.
  void add_auxiliary(const LazyArray& array, const std::vector<std::string>& dimensions,
                     Attributes& attributes) {
    const Labels& labels = labels_of(array);
    const auto is_new = [&](const std::string& name) {
      return std::ranges::count(made_, name, &Made::name) > 0;
    };
    for (const auto& coordinate : labels.coordinates) {
      if (coordinate->kind != Coordinate::Kind::Auxiliary) continue;
      std::vector<std::string> along(coordinate->axes.size());
      std::ranges::transform(coordinate->axes, along.begin(), [&](const std::string& axis) {
        return dimensions[std::ranges::find(array.dimensions, axis) - array.dimensions.begin()];
      });
      if (std::ranges::none_of(along, is_new) ||
          !copied_.emplace(coordinate->variable.name, along).second)
        continue;
      auxiliary_.push_back({.name = fresh_name(coordinate->variable.name), .dimensions = along});
      add_copy(labels, *coordinate, auxiliary_.back().name, along);
    }
    if (labels.grid_mapping && (old_.is_fencils() || std::ranges::any_of(dimensions, is_new)))
      attributes.set_text("grid_mapping", projection_for(*labels.grid_mapping));
  }

  /// Returns the name of a variable that describes the projection, and adds one if there is none.
  std::string projection_for(NetcdfVariable mapping) {
    const auto is_alike = [&](const NetcdfVariable& other) {
      return other.name.starts_with(mapping.name) && other.shape.empty() &&
             other.attributes.text("grid_mapping_name") ==
                 mapping.attributes.text("grid_mapping_name") &&
             !are_other_projections(other.attributes, mapping.attributes);
    };
    if (const auto added = std::ranges::find_if(mappings_, is_alike); added != mappings_.end())
      return added->name;
    const NetcdfVariable* kept =
        old_.keeps(mapping.name) ? old_.file()->find(mapping.name) : nullptr;
    if (kept && is_alike(*kept)) return kept->name;
    mapping.name = fresh_name(mapping.name);
    mappings_.push_back(mapping);
    add_generated({mapping, [] { return Array::zeros(DType::Int32, {}); }});
    return mapping.name;
  }

  /// Sets the attributes of a variable that is defined anew.
  void describe(NetcdfVariable& variable, const LazyArray& array) const {
    std::vector<std::string> names = variable.attributes.words("coordinates");
    std::erase_if(names, [&](const std::string& name) { return !old_.keeps(name); });
    if (names.empty()) names = old_.coordinates_within(variable.dimensions);
    for (const NetcdfVariable& coordinate : auxiliary_) {
      if (std::ranges::all_of(coordinate.dimensions,
                              [&](const std::string& d) { return variable.has_dimension(d); }))
        names.push_back(coordinate.name);
    }
    std::erase(names, variable.name);
    variable.attributes.values.erase("coordinates");
    if (!names.empty()) variable.attributes.set_text("coordinates", join(names, " "));
    if (has_location(array.dimensions))
      variable.attributes.set_text("CDI_grid_type", "unstructured");
    // xarray's mark for a bool.
    if (array.dtype == DType::Bool) variable.attributes.set_text("dtype", "bool");
    if (is_float(array.dtype))
      variable.attributes.set_number("_FillValue", std::numeric_limits<double>::quiet_NaN(),
                                     array.dtype);
  }

  /// Returns the field's axis for each dimension of the variable. The entry is negative for a
  /// dimension of length 1 that only the old variable has. `names` gets the old dimensions' names.
  std::vector<int> arrange(size_t field, const std::vector<AxisRole>& roles,
                           std::vector<std::string>& names) const {
    const OldFile::Target& target = old_.target(field);
    if (target.variable) names = target.variable->dimensions;
    std::vector<int> axes(names.size(), -1);
    std::vector<int> added;
    for (int d = 0; d < std::ssize(roles); ++d) {
      if (target.positions[d] >= 0) axes[target.positions[d]] = d;
      if (target.positions[d] < 0) added.push_back(d);
    }
    const bool is_on_mesh = has_location(fields_[field].array.dimensions);
    std::ranges::sort(added, {}, [&](int d) { return std::pair(roles[d], is_on_mesh ? d : -d); });
    for (const int d : added) {
      const auto later = std::ranges::find_if(
          axes, [&](int other) { return other >= 0 && roles[other] > roles[d]; });
      names.insert(names.begin() + (later - axes.begin()), "");
      axes.insert(later, d);
    }
    return axes;
  }

  void add_field(size_t field) {
    LazyArray array = fields_[field].array;
    const std::vector<AxisRole> roles = roles_of(array);
    NetcdfVariable variable{fields_[field].name, array.dtype};
    std::vector<int> axes = arrange(field, roles, variable.dimensions);
    std::vector<std::string> by_axis(roles.size());
    for (size_t n = 0; n < axes.size(); ++n) {
      if (axes[n] < 0) continue;
      const std::optional<OldFile::Place>& place = old_.target(field).places[axes[n]];
      if (place)
        array = with_axis_reordered(array, array.dimensions[axes[n]], inverse(place->order));
      if (place && !place->index_set.empty())
        variable.attributes.set_text("location_index_set", place->index_set);
      by_axis[axes[n]] = variable.dimensions[n] =
          place ? place->dimension : new_dimension(field, axes[n], roles[axes[n]]);
      const bool is_ahead = axes.size() == (has_location(array.dimensions) ? 3 : 4);
      if (!place && n == 0 &&
          (is_ahead || roles[axes[n]] == AxisRole::T || old_.is_unlimited(variable.dimensions[n])))
        may_be_unlimited_.insert(variable.dimensions[n]);
    }
    const NetcdfVariable* old = old_.target(field).variable;
    // The classic formats want the unlimited dimension first.
    for (size_t n = 1; n < axes.size() && !old; ++n) {
      if (!old_.keeps(variable.dimensions[n]) || !old_.is_unlimited(variable.dimensions[n]))
        continue;
      std::rotate(axes.begin(), axes.begin() + n, axes.begin() + n + 1);
      std::rotate(variable.dimensions.begin(), variable.dimensions.begin() + n,
                  variable.dimensions.begin() + n + 1);
    }
    LazyArray stored = transposed(array, axes);
    variable.shape = stored.shape;

    NetcdfOutput output{variable, nullptr, stored};
    if (old)
      output.dropped_attributes = stale_attributes(*old, labels_of(array), old_.is_fencils());
    if (!old || !keep_definition(*old, fields_[field].array, output)) {
      Attributes& attributes = output.variable.attributes;
      if (old) {
        attributes.values.merge(attributes_to_keep(*old, array.dtype).values);
        for (const std::string& name : output.dropped_attributes) attributes.values.erase(name);
        if (!old_.target(field).keeps_projection) attributes.values.erase("grid_mapping");
        old_.drop_target(field);
      }
      add_auxiliary(array, by_axis, attributes);
      describe(output.variable, array);
    }
    for (const auto& [name, value] : labels_of(array).attributes.values)
      output.variable.attributes.values[name] = value;
    contents_.outputs.push_back(std::move(output));
  }

  /// Fits `output` to the old variable, and returns true, if that need not be defined anew.
  bool keep_definition(NetcdfVariable old, const LazyArray& array, NetcdfOutput& output) const {
    const NetcdfReader& file = *old_.file();
    if (old_.revision().dropped_variables.contains(old.name) ||
        old.dimensions != output.variable.dimensions ||
        !takes_plainly(file, file.get(old.name), array.dtype))
      return false;
    if (values_ == Values::Final && holds_a_fill_value(array, old)) {
      if (obstacle_to_copying(old_.revision()).empty()) return false;
      // The run has been accepted, and the variable cannot be defined anew. So it gives up its fill
      // values, and NaN is stored as it is.
      for (const char* name : {"_FillValue", "missing_value"}) {
        if (old.attributes.values.erase(name) > 0) output.dropped_attributes.emplace_back(name);
      }
      if (holds_a_fill_value(array, old)) return false;
    }
    output.variable.dtype = old.dtype;
    output.parts = as_stored(*output.parts, old);
    return true;
  }

  /// A dimension that this write adds to the file.
  struct Made {
    std::string axis;
    std::string wish;
    int64_t first = 0;
    int64_t extent = 0;
    const Coordinate* coordinate = nullptr;
    std::string name;
    bool is_time = false;
  };

  const std::vector<NamedArray>& fields_;
  const AxisContext& context_;
  Values values_;
  OldFile old_;
  NetcdfContents contents_;
  std::set<std::string> taken_;
  std::vector<Made> made_;
  /// The dimensions for the corners of copied bounds, by their extent.
  std::map<int64_t, std::string> corners_;
  /// The new coordinates that a field names if it has their dimensions.
  std::vector<NetcdfVariable> auxiliary_;
  /// The names and dimensions of the inputs' auxiliary coordinates that have been added.
  std::set<std::pair<std::string, std::vector<std::string>>> copied_;
  /// The new dimensions that could be the unlimited one.
  std::set<std::string> may_be_unlimited_;
  /// The projections that this write adds.
  std::vector<NetcdfVariable> mappings_;
};

}  // namespace

std::vector<FieldAxis> AxisContext::describe(const std::vector<std::string>& axes) const {
  std::vector<FieldAxis> all;
  for (const std::string& name : axes) {
    FieldAxis& axis = all.emplace_back(FieldAxis{name, name == vertical});
    if (fixed_extents.contains(name)) axis.fixed_extent = fixed_extents.at(name);
  }
  return all;
}

void check_field_file(const std::filesystem::path& target, const std::vector<NamedArray>& fields,
                      const AxisContext& context, const Amend& amend) {
  check_netcdf(FieldFile(target, fields, context, FieldFile::Values::NotYetKnown).contents(amend));
}

void write_field_file(const NamedPath& draft, const std::filesystem::path& target,
                      const std::vector<NamedArray>& fields, const AxisContext& context,
                      const Amend& amend) {
  write_netcdf(draft, FieldFile(target, fields, context, FieldFile::Values::Final).contents(amend));
}

}  // namespace fencil
