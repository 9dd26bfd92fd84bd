// The functions of a call that give it arguments, and read them back.
#include "frontend/support/hash.hpp"
#include "runtime/hosts/c/arrays.hpp"
#include "runtime/hosts/c/handles.hpp"
#include "runtime/io/stated_labels.hpp"
#include "runtime/service/same_inputs.hpp"
#include "runtime/tools/files/input_arrays.hpp"
#include "runtime/tools/files/restart.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

fencil_status with_parameter(fencil_call* call, const char* name, const auto& work) {
  return with_call(call, [&](Dispatcher& state) {
    const FieldId id = state.find(given(name, "name"));
    work(state, id, state.fencil().module().fields[id]);
  });
}

void require_scalar(const FieldDecl& declared) {
  if (!declared.axes.empty()) fail("`{}` is a field, not a scalar", declared.name);
}

/// The host's bindings of the parameters that `values` leaves out.
std::map<FieldId, Field> bindings_to_keep(Dispatcher& state, const Assignments& values) {
  std::map<FieldId, Field> bound;
  for (FieldId id = 0; id < state.fencil().arguments(); ++id) {
    const Binding& binding = state.binding(id);
    if (binding.kind != Binding::Kind::None && !binding.is_automatic) bound[id] = binding.field;
  }
  for (const auto& value : values) {
    const Parameter& named = find_parameter(state.fencil().program(), value.first);
    for (const FieldId id : parameter_fields({named})) bound.erase(id);
  }
  return bound;
}

/// Collective. `restart` may be null.
void initialize(Dispatcher& state, const char* restart, const char* const* values,
                const char* const* sizes) {
  const RuntimeState& runtime = state.module().runtime();
  std::map<FieldId, Field> made;
  runtime.together([&] {
    state.follow_module();
    const Assignments assignments = parse_assignments(values, "NAME=VALUE");
    const std::map<FieldId, Field> bound = bindings_to_keep(state, assignments);
    ValueOptions options = value_options(runtime, state.settings(), sizes);
    options.on_checked = [&](const Fencil& each) { state.module().version()->add_warnings(each); };
    require_same_values(runtime.ranks(), assignments, options.sizes);
    restart ? require_same_file(runtime.ranks(), "file to restart from", restart)
            : require_same_text(runtime.ranks(), "file to restart from", "");
    const Fencil fencil = state.fencil().on(state.module().version()->ordered());
    const std::vector<Field> fields =
        restart ? restart_arguments(fencil, restart, assignments, options, bound)
                : make_arguments(fencil, assignments, options, bound);
    // An expression may have read what the host has bound.
    uint64_t digest = 0;
    for (FieldId id = 0; id < std::ssize(fields); ++id) {
      if (bound.contains(id) && bound.at(id).data == fields[id].data) continue;
      const Field& field = made[id] = fields[id];
      if (runtime.ranks() && !field.distributed) digest = mix_bytes(digest, field.to_array().bytes);
    }
    if (runtime.ranks()) runtime.ranks()->agree("inputs", digest);
  });
  for (const auto& [id, field] : made)
    state.bind(id, [&] {
      return Binding{field.dimensions.empty() ? Binding::Kind::Value : Binding::Kind::Owned, field};
    });
}

}  // namespace

fencil_status fencil_call_bind(fencil_call* call, const char* name, const fencil_array* array) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    const Module& m = state.fencil().module();
    const auto make = [&] {
      const auto location =
          std::ranges::find(declared.axes, m.location(AxisSet::of(declared.axes)));
      Binding binding = binding_of(array,
                                   location == declared.axes.end()
                                       ? kNone
                                       : static_cast<int>(location - declared.axes.begin()),
                                   declared.name);
      for (size_t d = 0; d < std::min(declared.axes.size(), binding.field.dimensions.size()); ++d)
        binding.field.dimensions[d].axis = m.axes[declared.axes[d]].name;
      return binding;
    };
    state.bind(id, std::cref(make));
  });
}

fencil_status fencil_call_label(fencil_call* call, const char* name, const char* const* labels) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    Binding binding = state.binding(id);
    if (binding.kind == Binding::Kind::None) fail("`{}` has no value to label", declared.name);
    const Assignments statements = parse_assignments(labels, "LABEL=TEXT");
    const Module& m = state.fencil().module();
    if (const AxisId location = m.location(AxisSet::of(declared.axes)); location != kNone) {
      for (const auto& statement : statements) {
        if (statement.first.starts_with(m.axes[location].name + ":"))
          fail("{} takes its labels from the mesh", m.axes[location].name);
      }
    }
    binding.field.labels =
        with_stated_labels({declared.name, binding.field.as_array()}, statements);
    state.bind(id, [&] { return binding; });
  });
}

fencil_status fencil_call_match_dimensions(fencil_call* call, const char* name,
                                           const char* const* dimensions,
                                           const char* const* attributes, int32_t* places) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl&) {
    std::ranges::copy(
        match_dimensions(state.fencil(), id, parse_assignments(dimensions, "NAME=EXTENT"),
                         parse_assignments(attributes, "PLACE:NAME=TEXT")),
        given(places, "place for the result"));
  });
}

fencil_status fencil_call_bind_field(fencil_call* call, const char* name, fencil_field* field) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    state.bind(id, [&] {
      const std::shared_ptr<MeshState>& mesh = state.module().mesh();
      const bool has_location =
          state.fencil().module().location(AxisSet::of(declared.axes)) != kNone;
      const bool is_tied =
          open(field).field.is_renumbered() ||
          (field->field.distributed && (has_location || field->mesh->runtime() != mesh->runtime()));
      if (field->mesh != mesh && is_tied)
        fail("the field for `{}` belongs to another mesh or runtime", declared.name);
      return Binding{Binding::Kind::Owned, field->field};
    });
  });
}

fencil_status fencil_call_set_scalar(fencil_call* call, const char* name, int type,
                                     const void* value) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    try {
      require_scalar(declared);
      state.set(id, converted(Scalar::load(dtype_from(type), given(value, "value")), declared.dtype,
                              declared.name));
    } catch (const std::exception&) {
      state.unbind(id);
      throw;
    }
  });
}

fencil_status fencil_call_set_double(fencil_call* call, const char* name, double value) {
  return fencil_call_set_scalar(call, name, FENCIL_FLOAT64, &value);
}

fencil_status fencil_call_set_integer(fencil_call* call, const char* name, int64_t value) {
  return fencil_call_set_scalar(call, name, FENCIL_INT64, &value);
}

fencil_status fencil_call_freeze(fencil_call* call, const char* name, int frozen) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl&) {
    state.freeze(id, frozen != 0);
  });
}

fencil_status fencil_call_clear(fencil_call* call) {
  return with_call(call, [](Dispatcher& state) { state.clear(); });
}

fencil_status fencil_call_initialize(fencil_call* call, const char* const* values,
                                     const char* const* sizes) {
  return with_call(call, [&](Dispatcher& state) { initialize(state, nullptr, values, sizes); });
}

fencil_status fencil_call_restart(fencil_call* call, const char* path, const char* const* values,
                                  const char* const* sizes) {
  return with_call(
      call, [&](Dispatcher& state) { initialize(state, given(path, "path"), values, sizes); });
}

fencil_status fencil_call_get_scalar(fencil_call* call, const char* name, int type, void* value) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    require_scalar(declared);
    const Binding& binding = state.binding(id);
    if (binding.kind == Binding::Kind::None) fail("`{}` has no value", declared.name);
    converted(binding.field.value(), dtype_from(type), declared.name)
        .store(given(value, "place for the result"));
  });
}

fencil_status fencil_call_get_double(fencil_call* call, const char* name, double* value) {
  return fencil_call_get_scalar(call, name, FENCIL_FLOAT64, value);
}

fencil_status fencil_call_get_integer(fencil_call* call, const char* name, int64_t* value) {
  return fencil_call_get_scalar(call, name, FENCIL_INT64, value);
}

fencil_status fencil_call_get_field(fencil_call* call, const char* name, fencil_field** field) {
  return with_parameter(call, name, [&](Dispatcher& state, FieldId id, const FieldDecl& declared) {
    const Binding& binding = state.binding(id);
    if (binding.kind == Binding::Kind::Array)
      fail(
          "`{}` is not bound to an owned field\nnote: it is bound to your own array, which the "
          "fencil uses in place",
          declared.name);
    if (binding.kind != Binding::Kind::Owned)
      fail("`{}` is not bound to an owned field", declared.name);
    given(field, "place for the result");
    *field = new fencil_field{.mesh = state.module().mesh(),
                              .field = state.labelled_field(id),
                              .declaring = state.fencil(),
                              .parameter = id};
  });
}
