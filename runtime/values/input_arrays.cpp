#include "runtime/values/input_arrays.hpp"

#include <algorithm>

#include "frontend/text/printer.hpp"
#include "runtime/io/conversion.hpp"
#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/npy.hpp"

namespace fencil {
namespace {

bool is_vertical_name(const std::string& dimension) {
  constexpr auto stems =
      std::to_array<std::string_view>({"lev", "height", "depth", "alt", "layer"});
  const std::string name = lowercase(dimension);
  return name == "z" || name == "k" || std::ranges::any_of(stems, [&](std::string_view stem) {
           return name.find(stem) != std::string::npos;
         });
}

class Fitter {
 public:
  Fitter(const Fencil& fencil, FieldId field, std::string origin)
      : fencil_(fencil),
        m_(fencil.module()),
        id_(field),
        declared_(m_.fields[field]),
        origin_(std::move(origin)) {}

  LazyArray run(LazyArray array) const {
    if (!array.dimensions.empty()) array = by_name(std::move(array));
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
    return array.dtype == declared_.dtype ? std::move(array) : converted(array);
  }

  std::optional<std::vector<int>> order_in(const LazyArray& array) const {
    std::vector<int> order(declared_.axes.size(), kNone);
    std::vector<int> free(array.shape.size());
    std::ranges::generate(free, [n = 0]() mutable { return n++; });
    for (int rule = 0; rule <= 5; ++rule) {
      for (size_t a = 0; a < order.size(); ++a) {
        const auto fits = [&](int d) {
          return matches(rule, declared_.axes[a], array.dimensions[d], array.shape[d],
                         std::ranges::count(order, kNone) == 1);
        };
        if (order[a] != kNone || std::ranges::count_if(free, fits) != 1) continue;
        order[a] = *std::ranges::find_if(free, fits);
        std::erase(free, order[a]);
      }
    }
    // What is left over may be a single time step.
    if (std::ranges::count(order, kNone) > 0 ||
        std::ranges::any_of(free, [&](int d) { return array.shape[d] != 1; })) {
      return std::nullopt;
    }
    return order;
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

  std::optional<Location> location_of(const std::string& dimension) const {
    const Mesh* mesh = fencil_.topology()->mesh();
    return mesh ? mesh->location_of_dimension(dimension) : std::nullopt;
  }

  /// The rules go from the surest to the weakest, and each applies only where it leaves no choice.
  bool matches(int rule, AxisId axis, const std::string& dimension, int64_t extent,
               bool is_last) const {
    const Axis& wanted = m_.axes[axis];
    const std::optional<Location> location = location_of(dimension);
    // Time steps would pass for levels or slots.
    if (rule > 1 && is_time_name(dimension) && !lowercase(wanted.name).starts_with('t'))
      return false;
    switch (rule) {
      case 0: return dimension == wanted.name;
      case 1:
        return location ? name_of(*location) == wanted.name
                        : lowercase(dimension) == lowercase(wanted.name);
      case 2: return axis == m_.vertical && !location && is_vertical_name(dimension);
      case 3: return !location && fencil_.fixed_extent(axis) == extent;
      default:
        return is_last && !location && !m_.find_axis(dimension) && (extent != 1 || rule == 5);
    }
  }

  LazyArray by_name(LazyArray array) const {
    const std::optional<std::vector<int>> order = order_in(array);
    if (!order) {
      std::vector<std::string> found(array.shape.size());
      for (size_t d = 0; d < found.size(); ++d)
        found[d] = fmt::format("{} = {}", array.dimensions[d], array.shape[d]);
      refuse(fmt::format("has the dimensions ({})", join(found)),
             "name each axis like its dimension, as in float64[lat, lon]; only a dimension of "
             "length 1 may be left over. Pick an "
             "index of any other, as in file.nc:variable:time=0");
    }
    array = transposed(array, *order);
    array.dimensions.clear();
    return array;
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
};

}  // namespace

std::optional<std::pair<std::string, std::string>> as_netcdf(const std::string& value) {
  const std::string lower = lowercase(value);
  for (const std::string suffix : {".nc", ".nc4"}) {
    if (lower.ends_with(suffix)) return std::pair(value, std::string());
    const size_t at = lower.rfind(suffix + ":");
    if (at != std::string::npos)
      return std::pair(value.substr(0, at + suffix.size()), value.substr(at + suffix.size() + 1));
  }
  return std::nullopt;
}

bool names_a_file(const std::string& value) {
  return has_extension(value, ".npy") || as_netcdf(value);
}

LazyArray read_input(const Fencil& fencil, FieldId field, const std::string& value) {
  const auto netcdf = as_netcdf(value);
  return fit(fencil, field,
             netcdf ? open_netcdf_variable(netcdf->first, netcdf->second,
                                           fencil.module().fields[field].dtype)
                    : open_npy(value),
             value);
}

std::optional<std::vector<int>> match_dimensions(const Fencil& fencil, FieldId field,
                                                 const LazyArray& array) {
  return Fitter(fencil, field, {}).order_in(array);
}

LazyArray fit(const Fencil& fencil, FieldId field, LazyArray array, const std::string& origin) {
  return Fitter(fencil, field, origin).run(std::move(array));
}

}  // namespace fencil
