// fencil._core, which the package's classes are built on. fencil/_core.pyi declares the same.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bound_call.hpp"
#include "signals.hpp"
#include "snapshot.hpp"

namespace fencil::python {
namespace {

template <typename Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

/// Paths and sources come as bytes, since they need not be UTF-8.
std::string text_of(const nb::bytes& bytes) {
  std::string text(bytes.c_str(), bytes.size());
  if (text.find('\0') != std::string::npos)
    fail(FENCIL_ERROR, "a name, a path or a source has a null character");
  return text;
}

using Words = std::vector<nb::bytes>;

List list_of(const Words& words) {
  List list;
  for (const nb::bytes& word : words) list.push_back(text_of(word));
  return list;
}

void define_runtime(nb::module_& m) {
  nb::class_<Runtime>(m, "Runtime")
      .def("__init__",
           [](Runtime* self, std::optional<int> communicator, const Words& words) {
             const List options = list_of(words);
             new (self) Runtime(without_gil([&] {
               return communicator ? Runtime(*communicator, options) : Runtime(options);
             }));
           })
      .def("threads", &Runtime::threads)
      .def("rank", &Runtime::rank)
      .def("ranks", &Runtime::ranks)
      .def("cache_problem",
           [](const Runtime& self) {
             return decode(without_gil([&] { return self.cache_problem(); }));
           })
      .def("finalize", &Runtime::finalize, nb::call_guard<WithoutGil>())
      .def("profile", [](const Runtime& self,
                         bool clear) { return without_gil([&] { return self.profile(clear); }); })
      .def("together", [](const Runtime& self, const nb::callable& work) {
        nb::object result;
        together(self, [&] { result = work(); });
        return result;
      });
}

void define_profile(nb::module_& m) {
  nb::class_<Profile>(m, "Profile")
      .def("__init__",
           [](Profile* self, const Words& parts) { new (self) Profile(list_of(parts)); })
      .def("render", [](const Profile& self,
                        const std::string& format) { return decode(self.render(format)); })
      .def("save", [](const Profile& self, const nb::bytes& path,
                      const std::string& format) { self.save(text_of(path), format); })
      .def("changes_since", [](const Profile& self, const Profile& before) {
        return decode(self.changes_since(before));
      });
}

void define_mesh(nb::module_& m) {
  nb::class_<Mesh>(m, "Mesh")
      .def("__init__",
           [](Mesh* self, const Runtime& runtime, const nb::bytes& bytes, const Words& words) {
             const std::string source = text_of(bytes);
             const List options = list_of(words);
             new (self) Mesh(without_gil([&] { return runtime.mesh(source, options); }));
           })
      .def("set_table",
           [](const Mesh& self, const std::string& name, nb::handle table, int base) {
             const Borrowed borrowed = borrow(table, name);
             without_gil([&] { self.set_table(name, borrowed.array, base); });
           })
      .def("set_owners",
           [](const Mesh& self, const std::string& location, nb::handle numbers, nb::handle ranks,
              int base) {
             const Borrowed global = borrow(numbers, "numbers"), owners = borrow(ranks, "owners");
             without_gil([&] { self.set_owners(location, global.array, owners.array, base); });
           })
      .def("count", &Mesh::count, nb::call_guard<WithoutGil>())
      .def("table",
           [](const Mesh& self, const std::string& name) {
             return to_numpy(without_gil([&] { return self.table(name); }), nb::find(self));
           })
      .def("variable",
           [](const Mesh& self, const std::string& name) {
             return to_numpy(without_gil([&] { return self.variable(name); }), nb::find(self));
           })
      .def("describe",
           [](const Mesh& self) { return decode(without_gil([&] { return self.describe(); })); })
      .def("save", [](const Mesh& self, const nb::bytes& bytes) {
        const std::string path = text_of(bytes);
        without_gil([&] { self.save(path); });
      });
}

/// Each of `files` is a name and a text, and each of `spans` has the numbers of a fencil_origin.
void parse_generated(LoadedModule* self, const Runtime& runtime, const std::optional<Mesh>& given,
                     const nb::bytes& source,
                     const std::vector<std::pair<nb::bytes, nb::bytes>>& files,
                     const std::vector<std::array<int64_t, 4>>& spans, const Words& name_words) {
  const Mesh mesh = given.value_or(Mesh());
  const std::string text = text_of(source);
  std::vector<fencil_source_file> sources;
  sources.reserve(files.size());
  for (const auto& [name, content] : files) sources.push_back({name.c_str(), content.c_str()});
  std::vector<fencil_origin> origins;
  origins.reserve(spans.size());
  for (const auto& [offset, file, begin, end] : spans)
    origins.push_back({offset, file, begin, end});
  const List names = list_of(name_words);
  const detail::Words c_names(names);
  const fencil_generated_text generated{
      text.c_str(),        nullptr, sources.data(), std::ssize(sources), origins.data(),
      std::ssize(origins), c_names};
  new (self) LoadedModule{runtime, mesh,
                          without_gil([&] { return runtime.parse_generated(generated, mesh); })};
}

void define_module(nb::module_& m) {
  nb::class_<LoadedModule>(m, "Module")
      .def("__init__",
           [](LoadedModule* self, const Runtime& runtime, const std::optional<Mesh>& given,
              const nb::bytes& bytes, bool is_path, const Words& words) {
             const List options = list_of(words);
             const std::string text = text_of(bytes);
             const Mesh mesh = given.value_or(Mesh());
             new (self) LoadedModule{runtime, mesh, without_gil([&] {
                                       return is_path ? runtime.load(text, mesh, options)
                                                      : runtime.parse(text, mesh, {}, options);
                                     })};
           })
      .def("__init__", &parse_generated, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg())
      .def("runtime", [](const LoadedModule& self) { return self.runtime; })
      .def("mesh",
           [](const LoadedModule& self) {
             return self.mesh.get() ? std::optional(self.mesh) : std::nullopt;
           })
      .def("field",
           [](const LoadedModule& self, const nb::bytes& bytes, const Words& size_words,
              const Words& option_words) {
             const std::string type = text_of(bytes);
             const List sizes = list_of(size_words), options = list_of(option_words);
             return without_gil([&] { return self.module.field(type, sizes, options); });
           })
      .def("entries",
           [](const LoadedModule& self) {
             return without_gil([&] { return self.module.entries(); });
           })
      .def("new_warnings",
           [](LoadedModule& self) {
             const List all = without_gil([&] { return self.module.warnings(); });
             nb::list fresh;
             while (self.warned < all.size()) fresh.append(decode(all[self.warned++]));
             return fresh;
           })
      .def("reload", [](LoadedModule& self, const std::optional<nb::bytes>& source) {
        const auto text = source ? std::optional(text_of(*source)) : std::nullopt;
        const bool changed =
            without_gil([&] { return text ? self.module.reload(*text) : self.module.reload(); });
        self.version += changed;
        if (changed) self.warned = 0;
        return changed;
      });
}

std::string axes_of(const Field& field) {
  fencil_array array{};
  const char* axes = nullptr;
  check(fencil_field_view(field.get(), &array, &axes));
  return axes;
}

template <void (Field::*Copy)(const fencil_array&) const>
void copy_field(const Field& field, const Runtime& runtime, const std::optional<Mesh>& mesh,
                nb::handle array) {
  Borrowed borrowed;
  together(runtime, [&] {
    borrowed = borrow(array, "array", axes_of(field), mesh.value_or(Mesh()));
    if (Copy == &Field::copy_to) require_output_in_place(borrowed, "array");
  });
  without_gil([&] { (field.*Copy)(borrowed.array); });
}

// The package derives its Field and View from these, so their members are private by name.
void define_arguments(nb::module_& m) {
  nb::class_<Field>(m, "Field")
      .def(nb::init<const Field&>())
      .def("_axes", &axes_of)
      .def("_dtype", [](const Field& self) { return dtype_name(self.view().type); })
      .def("_shape",
           [](const Field& self) {
             const fencil_array array = self.view();
             return std::vector(array.shape, array.shape + array.rank);
           })
      .def("_save",
           [](const Field& self, const nb::bytes& bytes) {
             const std::string file = text_of(bytes);
             without_gil([&] { self.save(file); });
           })
      .def("_copy_from", &copy_field<&Field::copy_from>, nb::arg(), nb::arg().none(),
           nb::arg().none())
      .def("_copy_to", &copy_field<&Field::copy_to>, nb::arg(), nb::arg().none(), nb::arg().none());

  using Integers = std::vector<int64_t>;
  nb::class_<View>(m, "View").def(
      nb::init<nb::object, Integers, Integers, Integers, std::optional<int64_t>>());

  m.def("set_padded", &set_padded);

  nb::class_<Snapshot>(m, "Snapshot")
      .def(nb::init<nb::handle, std::string>())
      .def("matches", &Snapshot::matches);
}

void define_calls(nb::module_& m) {
  nb::class_<Function>(m, "Function")
      .def("__init__",
           [](Function* self, std::shared_ptr<LoadedModule> module, std::string entry,
              const Words& options, List frozen) {
             new (self)
                 Function(std::move(module), std::move(entry), list_of(options), std::move(frozen));
           })
      .def("parameters", &Function::parameters)
      .def("components",
           [](Function& self) {
             nb::list all;
             for (const Parameter& each : self.components())
               all.append(
                   nb::make_tuple(each.name, each.axes, dtype_name(each.type), each.is_output));
             return all;
           })
      .def("match_dimensions",
           [](Function& self, const std::string& name, const Words& dimensions,
              const Words& attributes) {
             return self.match_dimensions(name, list_of(dimensions), list_of(attributes));
           })
      .def("call", &Function::call);

  nb::class_<BoundCall>(m, "BoundCall")
      .def(nb::init<const Function&, const nb::tuple&, const nb::dict&>())
      .def("__init__",
           [](BoundCall* self, const Function& function, const nb::dict& keywords,
              const Words& values, const Words& sizes, const nb::bytes& restart) {
             new (self)
                 BoundCall(function, keywords, list_of(values), list_of(sizes), text_of(restart));
           })
      .def("field",
           [](BoundCall& self, const std::string& name) {
             return self.with_call([&](const Call& call) { return call.field(name); });
           })
      .def("scalar", &BoundCall::scalar)
      .def("update", &BoundCall::update)
      .def("run", &BoundCall::run)
      .def("run_steps", &BoundCall::run_steps, nb::arg("steps").none())
      .def("compile",
           [](BoundCall& self, bool background) {
             self.with_call([&](const Call& call) {
               background ? call.compile_in_background() : call.compile();
             });
           })
      .def("is_compiling",
           [](BoundCall& self) {
             return self.with_call([](const Call& call) { return call.is_compiling(); });
           })
      .def("statistic",
           [](BoundCall& self, const std::string& name) {
             return self.with_call([&](const Call& call) { return call.statistic(name); });
           })
      .def("print",
           [](BoundCall& self, const std::string& pass) {
             return decode(self.with_call([&](const Call& call) { return call.print(pass); }));
           })
      .def("label",
           [](BoundCall& self, const std::string& name, const Words& words) {
             const List labels = list_of(words);
             self.with_call([&](const Call& call) { call.label(name, labels); });
           })
      .def("save", [](BoundCall& self, const Words& words) { self.save(list_of(words), {}); })
      .def("append", [](BoundCall& self, const Words& words, const Words& options) {
        self.save(list_of(words), list_of(options));
      });
}

}  // namespace
}  // namespace fencil::python

NB_MODULE(_core, m) {
  using namespace fencil::python;
  // A daemon thread's objects count as leaks, so they are reported only under `python -X dev`.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));
  m.def("version", &fencil_version);
  find_main_thread();
  m.def("set_progress_hook", set_progress_hook);
  define_errors(m);
  define_profile(m);
  define_runtime(m);
  define_mesh(m);
  define_module(m);
  define_arguments(m);
  define_calls(m);
}
