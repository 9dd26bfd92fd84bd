#include "frontend/text/parser.hpp"
#include "runtime/data/field_copy.hpp"
#include "runtime/data/gather.hpp"
#include "runtime/hosts/c/arrays.hpp"
#include "runtime/hosts/c/handles.hpp"
#include "runtime/service/options.hpp"
#include "runtime/service/same_inputs.hpp"
#include "runtime/tools/files/arguments.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

/// Reads `type` as the type of a fencil's only parameter, so that the module's declarations apply.
Fencil declare(ModuleState& module, const std::string& type, bool replicated,
               syntax::File& wrapper) {
  wrapper = parse(std::make_shared<Source>(
      Source{"the type", "fencil a_field(field: " + type + ") { field <- false; }"}));
  if (wrapper.fencils.size() != 1 || wrapper.fencils[0].parameters.size() != 1 ||
      !wrapper.fencils[0].parameters[0].type.components.empty())
    fail("`{}` is not the type of one field\nnote: one is float64[Edge, K]", type);
  syntax::File file = module.version()->file();
  file.definitions.clear();
  file.fencils = wrapper.fencils;
  Fencil fencil(std::move(file), {}, module.mesh()->plain());
  const bool on_mesh =
      fencil.module().location(AxisSet::of(fencil.module().fields[0].axes)) != kNone;
  if (!on_mesh) return fencil;
  return fencil.on(replicated ? module.mesh()->ordered()->whole() : module.version()->ordered());
}

/// The field as the host numbers its elements, which on a decomposed mesh is by local position.
Field as_host_sees(const fencil_field& handle) {
  Field field = handle.field;
  if (!handle.mesh->plain()->is_decomposed()) return field;
  for (Dimension& dimension : field.dimensions) {
    if (!dimension.numbering) continue;
    dimension.numbering = handle.mesh->ordered_so_far()->order_of_host(dimension.axis);
    field.distributed = nullptr;
  }
  return field;
}

Field matching(const Field& field, const fencil_array* array, MeshState& mesh) {
  const auto location = std::ranges::find_if(
      field.dimensions, [&](const Dimension& d) { return mesh.count(d.axis).has_value(); });
  Binding binding = binding_of(array,
                               location == field.dimensions.end()
                                   ? kNone
                                   : static_cast<int>(location - field.dimensions.begin()),
                               "the copy");
  if (binding.own) throw std::invalid_argument("a copy takes a whole array, not a decomposed one");
  Field& view = binding.field;
  if (view.dtype != field.dtype || view.counts() != field.counts()) {
    fail("the field is {} with the shape {}, but the array is {} with the shape {}",
         name_of(field.dtype), shape_text(field.counts()), name_of(view.dtype),
         shape_text(view.counts()));
  }
  for (size_t d = 0; d < view.dimensions.size(); ++d) {
    view.dimensions[d].hi = field.dimensions[d].lo + view.dimensions[d].extent();
    view.dimensions[d].lo = field.dimensions[d].lo;
  }
  if (!view.overlaps(field)) return view;
  fail("the array is a view of the field itself");
}

}  // namespace

fencil_status fencil_field_create(fencil_module* module, const char* type, const char* const* sizes,
                                  const char* const* options, fencil_field** field) {
  return guarded(module, [&] {
    ModuleState& state = *open(module).state;
    create(state.runtime(), field, [&](fencil_field& made) {
      const Options chosen(options, {"layout", "replicated"});
      const Assignments extents = parse_assignments(sizes, "AXIS=N");
      require_same_values(state.runtime().ranks(), {}, extents);
      made.mesh = state.mesh();
      made.field = make_arguments(
          made.declaring.emplace(
              declare(state, given(type, "type"), chosen.flag("replicated"), made.declaration)),
          {}, {extents, chosen.layout(), chosen.flag("replicated")})[0];
    });
  });
}

void fencil_field_free(fencil_field* field) { release(field); }

fencil_status fencil_field_copy_from(fencil_field* field, const fencil_array* array) {
  return guarded(field, [&] {
    const Field to = as_host_sees(open(field));
    Field from;
    field->mesh->runtime()->together([&] { from = matching(to, array, *field->mesh); });
    if (field->field.distributed) field->field.distributed->note_write();
    copy_own(to, from);
  });
}

fencil_status fencil_field_copy_to(const fencil_field* field, const fencil_array* array) {
  return guarded(field, [&] {
    const Field from = as_host_sees(open(field));
    const RuntimeState& runtime = *field->mesh->runtime();
    runtime.together([&] {
      const Field to = matching(from, array, *field->mesh);
      if ((array->flags & FENCIL_READ_ONLY) != 0) fail("the array to copy to is read-only");
      from.distributed ? copy_to_all(*runtime.ranks(), to, from)
                       : copy_region(to, from, Region(product_of(from.indices())));
    });
  });
}

fencil_status fencil_field_view(const fencil_field* field, fencil_array* array, const char** axes) {
  return guarded(field, [&] {
    const Field seen = as_host_sees(open(field));
    *given(array, "place for the result") = array_of(seen, false);
    // A write through a view would leave other ranks' ghosts out of date.
    if (field->field.distributed) array->data = nullptr;
    std::vector<std::string> names(seen.dimensions.size());
    std::ranges::transform(seen.dimensions, names.begin(), &Dimension::axis);
    if (axes) *axes = kept(join(names, ","));
  });
}
