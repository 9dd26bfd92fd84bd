#include "frontend/elaborate/connectivities.hpp"
#include "runtime/api/handles.hpp"
#include "runtime/service/options.hpp"
#include "runtime/service/printing.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

fencil_status make_module(fencil_runtime* runtime, fencil_mesh* mesh, const char* path,
                          const char* const* options, fencil_module** module,
                          const std::function<std::shared_ptr<const Source>()>& read) {
  return guarded([&] {
    create(*open(runtime).state, module, [&](fencil_module& made) {
      if (mesh && open(mesh).state->runtime() != runtime->state)
        throw std::invalid_argument("the mesh belongs to another runtime");
      ModuleSettings settings(options, path);
      std::shared_ptr<const Source> source = read();
      made.state = std::make_shared<ModuleState>(
          mesh ? mesh->state : std::make_shared<MeshState>(runtime->state, nullptr, nullptr),
          std::move(source), std::move(settings));
    });
  });
}

}  // namespace

fencil_status fencil_module_load(fencil_runtime* runtime, fencil_mesh* mesh, const char* path,
                                 const char* const* options, fencil_module** module) {
  return make_module(runtime, mesh, path, options, module,
                     [&] { return Source::read(given(path, "path")); });
}

fencil_status fencil_module_parse(fencil_runtime* runtime, fencil_mesh* mesh, const char* text,
                                  const char* name, const char* const* options,
                                  fencil_module** module) {
  return make_module(runtime, mesh, nullptr, options, module, [&] {
    return std::make_shared<Source>(Source{name ? name : "<text>", given(text, "text")});
  });
}

void fencil_module_free(fencil_module* module) { release(module); }

fencil_status fencil_module_reload(fencil_module* module, const char* text, int* changed) {
  return guarded([&] {
    const bool differs = open(module).state->reload(text);
    if (changed) *changed = differs;
  });
}

fencil_status fencil_module_entry(const fencil_module* module, int index, const char** name) {
  return guarded([&] {
    const std::shared_ptr<Version> version = open(module).state->version();
    const std::vector<syntax::Fencil>& all = version->file().fencils;
    *given(name, "place for the result") =
        index >= 0 && index < std::ssize(all) ? kept(all[index].name.text) : nullptr;
  });
}

fencil_status fencil_module_connectivity(const fencil_module* module, const char* name,
                                         const char** from, const char** to) {
  return guarded([&] {
    const std::shared_ptr<Version> version = open(module).state->version();
    auto ends = elaboration::standard_connectivity(given(name, "name"));
    for (const syntax::ConnectivityDeclaration& declared : version->file().connectivities) {
      if (declared.name.text == name) ends = {declared.from.text, declared.to.text};
    }
    given(to, "place for the result");
    *given(from, "place for the result") = ends ? kept(ends->first, 0) : nullptr;
    *to = ends ? kept(ends->second, 1) : nullptr;
  });
}

fencil_status fencil_module_print(fencil_module* module, const char* entry, const char* pass,
                                  const char* const* values, const char* const* sizes,
                                  const char* const* options, const char** text) {
  return guarded([&] {
    ModuleState& state = *open(module).state;
    state.runtime().together([&] {
      const CallSettings settings(options);
      *given(text, "place for the result") = kept(print_after(
          given(pass, "pass"), state, entry ? entry : "", parse_assignments(values, "NAME=VALUE"),
          settings.for_values(state.runtime(), sizes), settings.options));
    });
  });
}

const char* fencil_pass_name(int index) {
  return index >= 0 && index < std::ssize(printable_stages()) ? printable_stages()[index].c_str()
                                                              : nullptr;
}
