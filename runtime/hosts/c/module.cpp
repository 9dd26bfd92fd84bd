#include "frontend/elaborate/connectivities.hpp"
#include "runtime/hosts/c/handles.hpp"
#include "runtime/service/options.hpp"
#include "runtime/tools/describe/printing.hpp"

using namespace fencil;
using namespace fencil::api;

namespace {

fencil_status make_module(fencil_runtime* runtime, fencil_mesh* mesh, const char* path,
                          const char* const* options, fencil_module** module,
                          const std::function<std::shared_ptr<const Source>()>& read) {
  return guarded(runtime, [&] {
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

std::shared_ptr<const Source> generated_source(const fencil_generated_text& generated) {
  auto source = std::make_shared<Source>(
      Source{generated.name ? generated.name : "<text>", given(generated.text, "text")});
  source->is_generated = true;
  source->check();
  for (int64_t n = 0; n < generated.file_count; ++n) {
    const fencil_source_file& file = given(generated.files, "list of files")[n];
    source->files.push_back(std::make_shared<Source>(
        Source{given(file.name, "name of a file"), given(file.text, "text of a file")}));
    source->files.back()->check();
  }
  for (int64_t n = 0; n < generated.origin_count; ++n) {
    const auto [offset, file, begin, end] = given(generated.origins, "list of origins")[n];
    if (offset < (n > 0 ? generated.origins[n - 1].offset : 0) || offset > std::ssize(source->text))
      throw std::invalid_argument(
          fmt::format("the offset of origin {} is out of order, or outside the text", n));
    Span span;
    if (file != -1) {
      if (file < 0 || file >= generated.file_count || begin < 0 || end < begin ||
          end > std::ssize(source->files[file]->text))
        throw std::invalid_argument(fmt::format("origin {} lies in none of the files", n));
      span = {source->files[file].get(), static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    }
    source->origins.emplace_back(static_cast<uint32_t>(offset), span);
  }
  for (const auto& [name, original] : parse_assignments(generated.names, "NAME=ORIGINAL"))
    source->original_names[name] = original;
  return source;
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

fencil_status fencil_module_parse_generated(fencil_runtime* runtime, fencil_mesh* mesh,
                                            const fencil_generated_text* text,
                                            const char* const* options, fencil_module** module) {
  return make_module(runtime, mesh, nullptr, options, module,
                     [&] { return generated_source(*given(text, "text")); });
}

void fencil_module_free(fencil_module* module) { release(module); }

fencil_status fencil_module_reload(fencil_module* module, const char* text, int* changed) {
  return guarded(module, [&] {
    const bool differs = open(module).state->reload(text);
    if (changed) *changed = differs;
  });
}

fencil_status fencil_module_entry(const fencil_module* module, int index, const char** name) {
  return guarded(module, [&] {
    const std::shared_ptr<Version> version = open(module).state->version();
    const std::vector<syntax::Fencil>& all = version->file().fencils;
    *given(name, "place for the result") =
        index >= 0 && index < std::ssize(all) ? kept(all[index].name.text) : nullptr;
  });
}

fencil_status fencil_module_warning(const fencil_module* module, int index, const char** message,
                                    const fencil_diagnostic** parts) {
  return guarded(module, [&] {
    thread_local Message last_warning;
    const std::vector<Diagnostic> all = open(module).state->version()->warnings();
    given(message, "place for the result");
    const bool exists = index >= 0 && index < std::ssize(all);
    if (exists) last_warning.set(all[index], module->wording());
    *message = exists ? last_warning.text.c_str() : nullptr;
    if (parts) *parts = exists ? &last_warning.parts : nullptr;
  });
}

fencil_status fencil_module_connectivity(const fencil_module* module, const char* name,
                                         const char** from, const char** to) {
  return guarded(module, [&] {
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
  return guarded(module, [&] {
    ModuleState& state = *open(module).state;
    state.runtime().together([&] {
      const CallSettings settings(options);
      *given(text, "place for the result") = kept(print_after(
          given(pass, "pass"), state, entry ? entry : "", parse_assignments(values, "NAME=VALUE"),
          value_options(state.runtime(), settings, sizes), settings));
    });
  });
}

const char* fencil_pass_name(int index) {
  return index >= 0 && index < std::ssize(printable_stages()) ? printable_stages()[index].c_str()
                                                              : nullptr;
}
