#include "runtime/tools/files/arguments.hpp"

#include <algorithm>
#include <cctype>

#include "frontend/print/printer.hpp"
#include "frontend/support/remedy.hpp"
#include "runtime/run/labelled_fields.hpp"
#include "runtime/tools/files/expressions.hpp"
#include "runtime/tools/files/first_reads.hpp"
#include "runtime/tools/files/input_arrays.hpp"

namespace fencil {
namespace {

constexpr int64_t kPlaceholderExtent = 8;

/// Whether a value is meant as a path. In an expression, a letter follows a single dot only as the
/// exponent of a number.
bool looks_like_a_path(const std::string& value) {
  const auto at = [&](size_t i) {
    return static_cast<unsigned char>(i < value.size() ? value[i] : 0);
  };
  for (size_t i = 1; i < value.size(); ++i) {
    if (at(i) != '.' || at(i - 1) == '.' || !std::isalpha(at(i + 1))) continue;
    if (!std::isdigit(at(i - 1)) || std::tolower(at(i + 1)) != 'e' || std::isalpha(at(i + 2)))
      return true;
  }
  return value.starts_with('/') || value.starts_with("./") || value.starts_with("../");
}

class ArgumentMaker {
 public:
  ArgumentMaker(const Fencil& fencil, const ValueOptions& options)
      : fencil_(fencil),
        m_(fencil.module()),
        options_(options),
        fields_(fencil.arguments()),
        given_(fields_.size()),
        ready_(fields_.size()) {}

  std::vector<Field> run(const Assignments& values, const std::map<FieldId, Field>& bound) {
    read_sizes();
    for (const auto& [name, value] : values) take(find_parameter(fencil_.program(), name), value);
    for (FieldId id = 0; id < fencil_.arguments(); ++id) {
      if (bound.contains(id))
        keep(id, bound.at(id));
      else if (!given_[id])
        take_default(id);
    }
    load_inputs(bound);
    for (FieldId id = 0; id < fencil_.arguments(); ++id) {
      if (bound.contains(id)) continue;
      if (!inputs_.contains(id)) fields_[id] = allocate(id);
      inherit_labels(fields_[id], fields_);
    }
    for (const auto& [name, value] : values) {
      if (is_file(value)) continue;
      const Parameter& target = find_parameter(fencil_.program(), name);
      assign_expression(fencil_, target, value, fields_, ready_, options_);
      for (const FieldId id : parameter_fields({target})) ready_[id] = true;
    }
    return std::move(fields_);
  }

 private:
  /// The first index, and one past the last.
  using Interval = std::pair<int64_t, int64_t>;

  static std::string text_of(Interval indices) {
    return indices.first == 0 ? std::to_string(indices.second)
                              : fmt::format("{} .. {}", indices.first, indices.second);
  }

  void read_sizes() {
    for (const auto& [name, digits] : options_.sizes) {
      const std::string word = name + "=" + digits;
      if (!parse_count(digits))
        throw std::invalid_argument(fmt::format("the size {}: `{}` is not a count", word, digits));
      const int64_t size = *parse_count(digits);
      const std::optional<AxisId> axis = m_.find_axis(name);
      if (!axis) fail("the size {}: `{}` has no axis {}", word, fencil_.program().name, name);
      if (const auto fixed = fencil_.fixed_extent(*axis); fixed && *fixed != size)
        fail("the size {}: {} has {} entries", word, name, *fixed);
      if (!sizes_.emplace(*axis, size).second)
        throw std::invalid_argument(fmt::format("the size of {} is given twice", name));
    }
  }

  /// Whether a value names a file. A number or a name that the fencil knows wins over a file of the
  /// same name.
  bool is_file(const std::string& value) const {
    const std::vector<Parameter>& parameters = fencil_.program().parameters;
    return names_a_file(value) && value.find_first_not_of("0123456789.") != std::string::npos &&
           !is_mesh_variable(fencil_, value) &&
           std::ranges::count(parameters, value, &Parameter::name) == 0;
  }

  /// Reads the files. Each array is put in the order of the fields in `bound`, or else in that of
  /// the first parameter with coordinates.
  void load_inputs(const std::map<FieldId, Field>& bound) {
    std::vector<Labelled> earlier;
    // Along these axes, some array does not say in which order it is.
    std::set<std::string> unlabelled;
    const auto note = [&](const LazyArray& array) {
      for (size_t d = 0; d < array.shape.size(); ++d) {
        const auto orders = [&](const auto& coordinate) {
          return coordinate->gives_order() && coordinate->axes[0] == array.dimensions[d];
        };
        if (array.shape[d] > 1 &&
            !(array.labels && std::ranges::any_of(array.labels->coordinates, orders)))
          unlabelled.insert(array.dimensions[d]);
      }
    };
    for (const auto& [id, field] : bound) {
      earlier.push_back({m_.fields[id].name, field.as_array()});
      note(earlier.back().array);
    }
    for (const auto& input : inputs_) note(input.second);
    for (const auto& [id, input] : inputs_) {
      const std::string& name = m_.fields[id].name;
      const LazyArray array = aligned({name, input}, earlier, [&](const std::string& axis) {
        return !unlabelled.contains(axis);
      });
      keep(id, fencil_.load(id, array, options_.layout, options_.replicated));
      earlier.push_back({name, array});
    }
  }

  void keep(FieldId id, const Field& field) {
    fields_[id] = field;
    ready_[id] = true;
    const Box indices = field.indices();
    for (int d = 0; d < indices.rank; ++d)
      seen_[m_.fields[id].axes[d]].emplace(Interval{indices.start[d], indices.stop[d]}, id);
  }

  void take(const Parameter& parameter, const std::string& value) {
    for (const FieldId id : parameter_fields({parameter})) {
      if (given_[id])
        throw std::invalid_argument(fmt::format("`{}` is given two values", m_.fields[id].name));
      given_[id] = true;
    }
    if (!is_file(value)) {
      std::error_code ignored;
      const size_t colon = value.rfind(':');
      if (looks_like_a_path(value) ||
          (colon != std::string::npos &&
           std::filesystem::is_regular_file(value.substr(0, colon), ignored)))
        fail(
            "cannot read {}: fields come from .npy and netCDF files, and there is none of that "
            "name",
            value);
      return;
    }
    if (parameter.field != kNone) {
      inputs_[parameter.field] = read_input(fencil_, parameter.field, value);
      return;
    }
    // The components of a tuple take their namesakes, so at most picks may follow the path.
    const std::optional<NetcdfName> name = as_netcdf(value);
    const std::string picks = name ? name->variable : "";
    if (!name || (!picks.empty() && picks.find('=') >= picks.find(':')))
      fail("`{0}` is a tuple\nnote: give a file for each component, as in {0}.0={1}",
           parameter.name, value);
    for (const FieldId id : parameter_fields({parameter})) {
      inputs_[id] = read_input(fencil_, id,
                               name->path + ":" + variable_name(m_.fields[id].name) +
                                   (picks.empty() ? "" : ":" + picks));
    }
  }

  bool is_read_first(FieldId id, Writes writes) {
    if (!read_first_.contains(writes)) read_first_[writes] = read_before_written(fencil_, writes);
    return read_first_[writes].contains(id);
  }

  void take_default(FieldId id) {
    const std::string& name = m_.fields[id].name;
    const bool is_output = fencil_.is_output(id);
    ready_[id] = options_.placeholders || (is_output && m_.fields[id].axes.empty());
    // What a partial write leaves out is zeros only if the mesh has no values for it.
    const bool is_of_mesh = is_mesh_variable(fencil_, name);
    if (ready_[id] || (is_output && !is_read_first(id, is_of_mesh ? Writes::Whole : Writes::Any)))
      return;
    if (!is_of_mesh) {
      fail(
          "the input `{0}: {1}` has no value{2}\nnote: give it as {0}=0 or another number, "
          "{0}=file.npy, {0}=file.nc:variable or {0}=EXPRESSION",
          name, print_type(m_, id), is_output ? ", and it is read before it is written" : "");
    }
    inputs_[id] = read_mesh_variable(fencil_, id, name);
  }

  Field allocate(FieldId id) {
    if (const FieldId twin = m_.fields[id].of; twin != kNone)
      return fencil_.allocate(id, fields_[twin].indices(), options_.layout, options_.replicated);
    Box indices;
    for (const AxisId axis : m_.fields[id].axes) {
      const int d = indices.rank++;
      std::tie(indices.start[d], indices.stop[d]) = indices_along(axis, m_.fields[id].name);
    }
    return fencil_.allocate(id, indices, options_.layout, options_.replicated);
  }

  Interval indices_along(AxisId axis, const std::string& field) {
    const std::string& name = m_.axes[axis].name;
    if (const std::optional<int64_t> fixed = fencil_.fixed_extent(axis)) return {0, *fixed};
    const std::map<Interval, FieldId>& seen = seen_[axis];
    if (sizes_.contains(axis)) {
      const int64_t first = seen.empty() ? 0 : seen.begin()->first.first;
      return {first, first + sizes_[axis]};
    }
    if (seen.size() == 1) return seen.begin()->first;
    if (seen.size() > 1) {
      fail_with(remedy(Remedy::ChooseSize, {name}),
                "the size of `{}` along {} is unclear: `{}` has {}, and `{}` has {}", field, name,
                m_.fields[seen.begin()->second].name, text_of(seen.begin()->first),
                m_.fields[seen.rbegin()->second].name, text_of(seen.rbegin()->first));
    }
    if (options_.placeholders) return {0, kPlaceholderExtent};
    fail_with(remedy(location_named(name) ? Remedy::GiveMeshOrSize : Remedy::GiveSize, {name}),
              "nothing gives the size of `{}` along {}", field, name);
  }

  const Fencil& fencil_;
  const Module& m_;
  const ValueOptions& options_;
  std::vector<Field> fields_;
  std::vector<bool> given_;
  /// The arrays that come from files or from the mesh.
  std::map<FieldId, LazyArray> inputs_;
  /// For each field, whether an expression may read it.
  std::vector<bool> ready_;
  /// The results of read_before_written(). Each is found at first use, since that elaborates the
  /// fencil again.
  std::map<Writes, std::set<FieldId>> read_first_;
  std::map<AxisId, int64_t> sizes_;
  /// For each axis, the ranges that files and bound fields have, each with the first field that has
  /// it.
  std::map<AxisId, std::map<Interval, FieldId>> seen_;
};

}  // namespace

ValueOptions value_options(const RuntimeState& runtime, const CallSettings& call,
                           const char* const* sizes) {
  return {.sizes = parse_assignments(sizes, "AXIS=N"),
          .layout = call.layout,
          .scheduler = runtime.scheduler(),
          .cache = runtime.cache(),
          .interpret = call.options.interpret};
}

std::vector<Field> make_arguments(const Fencil& fencil, const Assignments& values,
                                  const ValueOptions& options,
                                  const std::map<FieldId, Field>& bound) {
  return ArgumentMaker(fencil, options).run(values, bound);
}

}  // namespace fencil
