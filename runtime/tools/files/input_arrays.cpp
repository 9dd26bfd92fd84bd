#include "runtime/tools/files/input_arrays.hpp"

#include <algorithm>

#include "frontend/print/printer.hpp"
#include "runtime/io/conversion.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/mesh/mesh_parts.hpp"
#include "runtime/tools/files/element_order.hpp"

namespace fencil {
namespace {

class Fitter {
 public:
  Fitter(const Fencil& fencil, FieldId field, std::string origin)
      : fencil_(fencil),
        m_(fencil.module()),
        id_(field),
        declared_(m_.fields[field]),
        origin_(std::move(origin)),
        context_(axis_context(fencil)) {
    for (const AxisId axis : declared_.axes) axes_.push_back(m_.axes[axis].name);
  }

  LazyArray run(const OpenVariable& open) const {
    const Attributes attributes =
        open.file ? attributes_on_mesh(*open.file, *open.variable) : Attributes();
    const std::vector<int> places = match(open.dimensions, attributes);
    LazyArray array = run(transposed(open.array, places));
    if (!open.file) return array;
    std::map<std::string, std::string> axis_of;
    for (size_t d = 0; d < axes_.size(); ++d) {
      const std::optional<Location> location = context_.location_of(axes_[d]);
      if (!location) {
        axis_of[open.dimensions[places[d]].name] = axes_[d];
        continue;
      }
      const ElementOrder found =
          element_order(*context_.mesh, *location, *open.file, attributes,
                        open.dimensions[places[d]], fencil_.topology()->ranks());
      if (!found.conflict.empty())
        fail("`{}` cannot come from {}: {}", declared_.name, origin_, found.conflict);
      array = reordered(array, d, found.order);
    }
    array.labels = read_labels(*open.file, *open.variable, axis_of, open.picks);
    return array;
  }

  /// Checks and converts an array whose dimensions are already in the declared order.
  LazyArray run(LazyArray array) const {
    if (array.shape.size() != declared_.axes.size())
      refuse(fmt::format("has the shape {}", shape_text(array.shape)));
    for (size_t d = 0; d < array.shape.size(); ++d) {
      check_start(m_.axes[declared_.axes[d]], array.first_index(d));
      const std::optional<int64_t> extent = fencil_.fixed_extent(declared_.axes[d]);
      if (!extent || *extent == array.shape[d]) continue;
      refuse(fmt::format("has the shape {}", shape_text(array.shape)),
             fmt::format("{} has {} entries, and the axes come in their declared order",
                         m_.axes[declared_.axes[d]].name, *extent));
    }
    array.dimensions = axes_;
    return array.dtype == declared_.dtype ? std::move(array) : converted(array);
  }

 private:
  [[noreturn]] void refuse(const std::string& problem, const std::string& remedy = {}) const {
    fail_at(
        {},
        fmt::format("`{}` is {}, but {} {}", declared_.name, print_type(m_, id_), origin_, problem),
        remedy);
  }

  void check_start(const Axis& axis, int64_t first) const {
    const int64_t limit = axis.kind == AxisKind::Cartesian ? Range::kLimit / 4 : 0;
    if (first < -limit || first > limit)
      refuse(fmt::format("starts at the index {} along {}", first, axis.name));
  }

  /// Returns, for each axis, the position of its dimension. Any other dimension must have length 1.
  std::vector<int> match(const std::vector<FileDimension>& dimensions,
                         const Attributes& attributes) const {
    const std::vector<int> places = DimensionMatcher(context_.mesh, context_.names)
                                        .match(context_.describe(axes_), dimensions, attributes);
    bool is_complete = std::ranges::count(places, DimensionMatcher::kNoDimension) == 0;
    std::vector<std::string> found;
    std::string time;
    for (int d = 0; d < std::ssize(dimensions); ++d) {
      const FileDimension& dimension = dimensions[d];
      found.push_back(fmt::format("{} = {}", dimension.name, dimension.extent));
      if (std::ranges::count(places, d) > 0 || dimension.extent == 1) continue;
      is_complete = false;
      if (dimension.role == AxisRole::T || dimension.has_records) time = dimension.name;
    }
    if (is_complete) return places;
    refuse(
        fmt::format("has the dimensions ({})", join(found)),
        time.empty()
            ? "name each axis like its dimension, as in float64[lat, lon]; only a dimension of "
              "length 1 may be left over. Pick an index of any other, as in file.nc:variable:time=0"
            : fmt::format("`{0}` runs along time; pick one record, as in file.nc:variable:{0}=-1, "
                          "or name an axis like it",
                          time));
  }

  std::string remedy() const {
    return fmt::format("save it as {}, or change the parameter's type", name_of(declared_.dtype));
  }

  LazyArray converted(LazyArray array) const {
    const DType to = declared_.dtype;
    if (!widens_to(array.dtype, to) && (is_float(array.dtype) || to == DType::Bool))
      refuse(fmt::format("holds {}", name_of(array.dtype)), remedy());
    array.dtype = to;
    array.read = [self = *this, read = array.read](const Part& part) {
      return self.converted(read(part));
    };
    return array;
  }

  Array converted(const Array& array) const {
    std::variant<Array, Scalar> result = converted_exactly(array, declared_.dtype);
    if (const Scalar* changed = std::get_if<Scalar>(&result))
      refuse(fmt::format("holds the {} {}", name_of(array.dtype), changed->text()), remedy());
    return std::get<Array>(std::move(result));
  }

  const Fencil& fencil_;
  const Module& m_;
  FieldId id_;
  const FieldDecl& declared_;
  std::string origin_;
  AxisContext context_;
  std::vector<std::string> axes_;
};

}  // namespace

std::string variable_name(std::string parameter) {
  std::ranges::replace(parameter, '[', '_');
  std::ranges::replace(parameter, '.', '_');
  std::erase(parameter, ']');
  return parameter;
}

AxisContext axis_context(const Fencil& fencil) {
  const Module& m = fencil.module();
  AxisContext context{fencil.topology()->mesh(), m.axes[m.vertical].name};
  for (const Axis& axis : m.axes) context.names.push_back(axis.name);
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    for (const AxisId axis : m.fields[id].axes) {
      if (const auto extent = fencil.fixed_extent(axis))
        context.fixed_extents[m.axes[axis].name] = *extent;
    }
  }
  return context;
}

OpenVariable open_mesh_variable(const Mesh& mesh, const std::string& name,
                                std::optional<DType> wanted) {
  if (mesh.parts().file) return open_netcdf_variable(mesh.parts().file, name, wanted);
  OpenVariable open{.array = mesh.lazy_variable(name)};
  for (size_t d = 0; d < open.array.shape.size(); ++d)
    open.dimensions.push_back({.name = open.array.dimensions[d], .extent = open.array.shape[d]});
  return open;
}

LazyArray fit(const Fencil& fencil, FieldId field, const OpenVariable& open,
              const std::string& origin) {
  return Fitter(fencil, field, origin).run(open);
}

std::vector<int> match_dimensions(const Fencil& fencil, FieldId field,
                                  const Assignments& dimensions, const Assignments& attributes) {
  std::vector<FileDimension> described;
  for (const auto& [name, extent] : dimensions) {
    if (!parse_count(extent)) throw std::invalid_argument("the extent of " + name + " is no count");
    const std::string prefix = fmt::format("{}:", described.size());
    Attributes own;
    for (const auto& [key, text] : attributes) {
      if (key.starts_with(prefix)) own.set_text(key.substr(prefix.size()), text);
    }
    const AxisRole stated = role_of(own);
    described.push_back({.name = name,
                         .extent = *parse_count(extent),
                         .role = stated == AxisRole::None ? role_by_name(name) : stated,
                         .is_role_stated = stated != AxisRole::None});
  }
  std::vector<std::string> axes;
  for (const AxisId axis : fencil.module().fields[field].axes)
    axes.push_back(fencil.module().axes[axis].name);
  const AxisContext context = axis_context(fencil);
  return DimensionMatcher(context.mesh, context.names).match(context.describe(axes), described, {});
}

LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value) {
  const std::optional<NetcdfName> name = as_netcdf(value);
  if (!name) return Fitter(fencil, field, value).run(open_npy(value));
  return fit(fencil, field,
             open_netcdf_variable(std::make_shared<const NetcdfReader>(name->path), name->variable,
                                  fencil.module().fields[field].dtype,
                                  variable_name(fencil.module().fields[field].name)),
             value);
}

LazyArray read_mesh_variable(const Fencil& fencil, FieldId field, const std::string& name) {
  return fit(
      fencil, field,
      open_mesh_variable(*fencil.topology()->mesh(), name, fencil.module().fields[field].dtype),
      "the mesh's " + name);
}

}  // namespace fencil
