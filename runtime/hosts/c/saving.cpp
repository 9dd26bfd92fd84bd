// The functions that write fields to files.
#include <charconv>

#include "runtime/hosts/c/handles.hpp"
#include "runtime/run/labelled_fields.hpp"
#include "runtime/service/same_inputs.hpp"
#include "runtime/tools/files/first_reads.hpp"
#include "runtime/tools/files/outputs.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

/// Whether the host's array is only this rank's part of a field.
bool is_part(const Dispatcher& state, const Binding& binding) {
  return binding.kind == Binding::Kind::Array &&
         (binding.own || state.fencil().topology()->is_decomposed());
}

/// Gives the outputs among `fields` the coordinates of all that is bound.
std::vector<Field> with_labels(Dispatcher& state, std::vector<Field> fields,
                               const Outputs& outputs) {
  const std::vector<Field> bound = state.bound_fields();
  for (const FieldId id : outputs.fields()) inherit_labels(fields[id], bound);
  return fields;
}

std::vector<Field> fields_to_save(Dispatcher& state, const Outputs& outputs) {
  std::vector<Field> fields(state.fencil().arguments());
  for (const FieldId id : outputs.fields()) {
    const Binding& binding = state.binding(id);
    if (binding.kind == Binding::Kind::None)
      fail("`{}` has no value to save", state.fencil().module().fields[id].name);
    fields[id] = is_part(state, binding) ? state.specialization().fields()[id] : binding.field;
  }
  return with_labels(state, std::move(fields), outputs);
}

/// The fields for a dry run. There are none while one is unbound, or is only a part of a field.
std::optional<std::vector<Field>> fields_to_check(Dispatcher& state, const Outputs& outputs) {
  std::vector<Field> fields(state.fencil().arguments());
  for (const FieldId id : outputs.fields()) {
    const Binding& binding = state.binding(id);
    if (binding.kind == Binding::Kind::None || is_part(state, binding)) return std::nullopt;
    fields[id] = binding.field;
  }
  return with_labels(state, std::move(fields), outputs);
}

std::optional<double> as_number(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// The scalar parameter that holds the time: the one that is `named`, or else one called `time`.
std::optional<FieldId> find_clock(const Fencil& fencil, const std::optional<std::string>& named) {
  const auto is_clock = [&](const Parameter& each) {
    const FieldDecl* declared = each.field == kNone ? nullptr : &fencil.module().fields[each.field];
    return declared && declared->axes.empty() && declared->dtype != DType::Bool;
  };
  if (!named) {
    for (const Parameter& each : fencil.program().parameters) {
      if (each.name == kTime && is_clock(each) && fencil.is_output(each.field)) return each.field;
    }
  }
  if (!named || as_number(*named)) return std::nullopt;
  const Parameter& parameter = find_parameter(fencil.program(), with_brackets(*named));
  if (!is_clock(parameter)) fail("`{}` is no single number, so it cannot be the time", *named);
  return parameter.field;
}

}  // namespace

fencil_status fencil_call_save(fencil_call* call, const char* const* files, int dry_run) {
  return collective(call, [&](Dispatcher& state) {
    const Fencil fencil = state.fencil();
    const Assignments requests = parse_assignments(files, "NAME=FILE");
    const Outputs outputs(fencil, requests);
    require_same_outputs(state.module().runtime().ranks(), requests);
    if (dry_run == 0) return outputs.write(fields_to_save(state, outputs));
    if (const auto fields = fields_to_check(state, outputs)) outputs.check_old_files(*fields);
  });
}

fencil_status fencil_call_append(fencil_call* call, const char* const* files,
                                 const char* const* options, int dry_run) {
  return collective(call, [&](Dispatcher& state) {
    const Fencil fencil = state.fencil();
    const Assignments requests = parse_assignments(files, "NAME=FILE");
    const Options chosen(options, {"time", "time_units", "steps"});
    const std::optional<std::string> time = chosen.text("time");
    const std::optional<FieldId> clock = find_clock(fencil, time);
    Outputs outputs(fencil, requests);
    outputs.keep_time(clock);
    require_same_outputs(state.module().runtime().ranks(), requests);
    require_same_text(state.module().runtime().ranks(), "time", time.value_or(""));

    Moment moment{.counts_steps = !clock && !time, .units = chosen.text("time_units").value_or("")};
    if (moment.counts_steps && !moment.units.empty())
      throw std::invalid_argument("the time has units, but no scalar or number gives it");
    const int64_t steps = chosen.count("steps").value_or(1);
    if (steps < 1) throw std::invalid_argument("a record must be at least one step later");
    if (!clock) {
      moment.value =
          Scalar::of(DType::Float64, time ? *as_number(*time) : static_cast<double>(steps));
    } else if (const Binding& binding = state.binding(*clock);
               binding.kind != Binding::Kind::None) {
      moment.value = binding.field.value();
      if (moment.units.empty() && binding.field.labels)
        moment.units = binding.field.labels->attributes.text("units");
    } else if (dry_run != 0) {
      return;
    } else {
      fail("`{}` has no value to save", fencil.module().fields[*clock].name);
    }
    if (dry_run == 0) return outputs.append(fields_to_save(state, outputs), moment);
    const bool goes_on = clock && read_before_written(fencil).contains(*clock);
    if (const auto fields = fields_to_check(state, outputs))
      outputs.check_histories(*fields, moment, goes_on ? Due::Later : Due::Unknown);
  });
}

fencil_status fencil_field_save(const fencil_field* field, const char* file) {
  return guarded(field, [&] {
    const RuntimeState& runtime = *open(field).mesh->runtime();
    runtime.together([&] {
      const Fencil& fencil = *field->declaring;
      const Assignments request = {
          {fencil.module().fields[field->parameter].name, given(file, "file")}};
      const Outputs outputs(fencil, request);
      require_same_outputs(runtime.ranks(), request);
      std::vector<Field> fields(fencil.arguments());
      fields[field->parameter] = field->field;
      outputs.write(fields);
    });
  });
}
