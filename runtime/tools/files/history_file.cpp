#include "runtime/tools/files/history_file.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/support/error.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/io/record_appender.hpp"
#include "runtime/io/time_units.hpp"
#include "runtime/tools/files/element_order.hpp"
#include "runtime/tools/files/old_file.hpp"
#include "runtime/tools/files/old_variable.hpp"

namespace fencil {
namespace {

/// The `long_name` of a time that counts steps.
constexpr const char* kSteps = "steps";

[[noreturn]] void refuse(const std::filesystem::path& path, const std::string& cause,
                         const std::string& remedy = "write to another file") {
  fail("cannot append to {}: {}\nnote: {}", path.string(), cause, remedy);
}

double as_double(Scalar value) { return cast(value, DType::Float64).as<double>(); }

Array array_of(Scalar value, std::vector<int64_t> shape) {
  Array array = Array::zeros(value.dtype, std::move(shape));
  value.store(array.bytes.data());
  return array;
}

bool has_records(const std::filesystem::path& path) {
  const std::shared_ptr<const NetcdfReader> old = open_old_file(path);
  return old && std::ranges::any_of(old->dimensions(), [](const NetcdfDimension& each) {
           return each.is_unlimited && each.name == kTime;
         });
}

void check_fields(const std::filesystem::path& path, const std::vector<NamedArray>& fields) {
  for (const auto& [name, array] : fields) {
    if (name == kTime)
      refuse(path, "`time` is the coordinate of the records", "rename the variable");
    if (std::ranges::count(array.shape, 0) > 0)
      refuse(path, fmt::format("`{}` is empty", name), "leave it out");
  }
}

/// Puts the dimension of time before those of the fields. The file's other variables stay.
void add_time(NetcdfContents& contents, const std::filesystem::path& path,
              const std::vector<NamedArray>& fields, const Moment& moment) {
  if (const NetcdfReader* old = contents.revision.old) {
    for (const NamedArray& field : fields) {
      if (old->find(field.name)) refuse(path, fmt::format("its `{}` has no records", field.name));
    }
    for (const NetcdfDimension& each : old->dimensions()) {
      if (each.is_unlimited || each.name == kTime)
        refuse(path, fmt::format("its dimension `{}` is in the way of the records", each.name));
    }
    if (old->find(kTime)) refuse(path, "its `time` has no records");
    // This refuses a netCDF-4 file.
    const RecordAppender unused(path);
  }
  for (NetcdfOutput& output : contents.outputs) {
    NetcdfVariable& variable = output.variable;
    if (variable.has_dimension(kTime))
      refuse(path, fmt::format("`{}` has an axis along `time` already", variable.name),
             "write it once, to another file");
    if (std::ranges::count(fields, variable.name, &NamedArray::name) == 0) continue;
    std::vector<int> order = row_major(variable.shape.size());
    order.insert(order.begin(), -1);
    output.parts = transposed(*output.parts, order);
    variable.dimensions.insert(variable.dimensions.begin(), kTime);
    variable.shape = output.parts->shape;
  }
  NetcdfVariable time{kTime, moment.value.dtype, {kTime}, {1}};
  time.attributes.set_text("axis", "T");
  time.attributes.set_text("long_name", moment.counts_steps ? kSteps : kTime);
  if (!moment.units.empty()) time.attributes.set_text("units", moment.units);
  if (time_units(time.attributes)) time.attributes.set_text("standard_name", kTime);
  contents.outputs.push_back({time, [moment] { return array_of(moment.value, {1}); }});
  contents.unlimited = kTime;
}

/// Fits a record to the variables of a history that exists.
class NextRecord {
 public:
  NextRecord(const std::filesystem::path& path, const AxisContext& context)
      : file_(open_old_file(path)), path_(path), context_(context) {}

  std::vector<NamedArray> fit(const std::vector<NamedArray>& fields, const Moment& moment,
                              Due due) const {
    for (const NetcdfVariable& variable : file_->variables()) {
      if (variable.has_dimension(kTime) && variable.name != kTime &&
          std::ranges::count(fields, variable.name, &NamedArray::name) == 0)
        refuse(path_, fmt::format("the new record would lack its `{}`", variable.name),
               "write that too, or write to another file");
    }
    std::vector<NamedArray> record = {{kTime, array_of(time_of(moment, due), {})}};
    for (const NamedArray& field : fields) record.push_back({field.name, fit(field)});
    return record;
  }

  /// Throws Error if a value would be read back as missing.
  void check_values(const std::vector<NamedArray>& fields) const {
    for (const auto& [name, array] : fields) {
      if (holds_a_fill_value(array, file_->get(name)))
        refuse(path_, fmt::format("a value of `{}` equals the variable's fill value", name));
    }
  }

 private:
  const NetcdfVariable& variable_for(const std::string& name, DType dtype) const {
    const NetcdfVariable* variable = file_->find(name);
    if (!variable || !variable->has_dimension(kTime))
      refuse(path_, fmt::format("its earlier records have no `{}`", name));
    if (!variable->dtype || !takes_plainly(*file_, *variable, dtype))
      refuse(path_, fmt::format("its `{}` does not store plain {}", name, name_of(dtype)));
    return *variable;
  }

  void check_units(const NetcdfVariable& variable, const std::string& units) const {
    const std::string old = variable.attributes.text("units");
    if (!units.empty() && !old.empty() && units != old)
      refuse(path_, fmt::format("its `{}` is in {}, and not in {}", variable.name, old, units));
  }

  Scalar time_of(const Moment& moment, Due due) const {
    const NetcdfVariable* stored = file_->find(kTime);
    if (stored && moment.counts_steps != (stored->attributes.text("long_name") == kSteps))
      refuse(path_, moment.counts_steps ? "its time is no count of steps, and none is given"
                                        : "its time is a count of steps");
    const NetcdfVariable& time = variable_for(kTime, moment.value.dtype);
    if (time.shape.size() != 1) refuse(path_, "its `time` is no coordinate");
    check_units(time, moment.units);
    if (time.shape[0] == 0) return moment.value;
    const Array last = file_->read(time, Part{{time.shape[0] - 1}, {1}});
    const Scalar before = Scalar::load(last.dtype, last.bytes.data());
    const double gap = as_double(moment.value) - as_double(before);
    if (moment.counts_steps)
      return Scalar::of(DType::Float64, as_double(before) + as_double(moment.value));
    if (due != Due::Unknown && (gap < 0 || (due == Due::Now && moment.value == before))) {
      refuse(path_,
             fmt::format("its last record is at the time {}, and the time is now {}", before.text(),
                         moment.value.text()),
             "restart from its last record, remove it, or write to another file");
    }
    return moment.value;
  }

  LazyArray fit(const NamedArray& field) const {
    const NetcdfVariable& variable = variable_for(field.name, field.array.dtype);
    if (field.array.labels) check_units(variable, field.array.labels->attributes.text("units"));
    std::vector<FileDimension> dimensions;
    for (const std::string& name : std::span(variable.dimensions).subspan(1))
      dimensions.push_back(describe_dimension(*file_, name));
    const Attributes attributes = attributes_on_mesh(*file_, variable);
    const std::vector<int> places =
        DimensionMatcher(context_.mesh, context_.names)
            .match(context_.describe(field.array.dimensions), dimensions, attributes);
    if (places.size() != dimensions.size() ||
        std::ranges::count(places, DimensionMatcher::kNoDimension) > 0)
      refuse(path_, fmt::format("its `{}` has the dimensions {}", field.name,
                                list_of_names(variable.dimensions)));
    LazyArray array = field.array;
    std::vector<int> axes(places.size());
    for (size_t axis = 0; axis < places.size(); ++axis) {
      const AxisFit found =
          fit_axis(*file_, context_, field, axis, dimensions[places[axis]], attributes);
      if (!found.conflict.empty())
        refuse(path_, fmt::format("`{}` does not fit, since {}", field.name, found.conflict));
      array = reordered(array, axis, inverse(found.order));
      axes[places[axis]] = static_cast<int>(axis);
    }
    return as_stored(transposed(array, axes), variable);
  }

  std::shared_ptr<const NetcdfReader> file_;
  const std::filesystem::path& path_;
  const AxisContext& context_;
};

}  // namespace

void check_history(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                   const AxisContext& context, const Moment& moment, Due due) {
  check_fields(path, fields);
  if (due == Due::Now && !std::isfinite(as_double(moment.value)))
    refuse(path, "the time is " + moment.value.text(), "the earlier records are whole");
  if (!has_records(path)) {
    check_field_file(path, fields, context,
                     [&](NetcdfContents& contents) { add_time(contents, path, fields, moment); });
    return;
  }
  const RecordAppender unused(path);
  NextRecord(path, context).fit(fields, moment, due);
}

void append_record(const std::filesystem::path& path, const std::vector<NamedArray>& fields,
                   const AxisContext& context, const Moment& moment) {
  if (!has_records(path)) {
    const auto amend = [&](NetcdfContents& contents) { add_time(contents, path, fields, moment); };
    OutputFiles staged(
        OutputFiles::drafts_for(std::ranges::any_of(fields, is_shared, &NamedArray::array)));
    staged.write(
        path,
        [&](const NamedPath& draft) { write_field_file(draft, path, fields, context, amend); },
        OutputFiles::Old::Revised);
    staged.commit();
    return;
  }
  const RecordAppender appender(path);
  const NextRecord next(path, context);
  const std::vector<NamedArray> record = next.fit(fields, moment, Due::Now);
  next.check_values(fields);
  for (const auto& [name, array] : record) appender.write(name, array);
  appender.commit();
}

}  // namespace fencil
