// fencil for C++17 and later: the handles of fencil.h as values, and its failures as exceptions.
// That header has the contracts. Copies of a handle refer to the same object.
//
//   fencil::Call smooth = fencil::Runtime().load("smooth.fen").call();
//   smooth.bind("u", fencil::view(u.data(), {rows, columns})).set("alpha", 0.1);
//   for (int step = 0; step < steps; ++step) smooth.run();
#pragma once

#include <fencil/fencil.h>

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace fencil {
inline namespace v1 {

class Failure : public std::runtime_error {
 public:
  Failure(fencil_status status, const std::string& what, bool is_shared = false)
      : std::runtime_error(what), status_(status), is_shared_(is_shared) {}
  fencil_status status() const { return status_; }
  /// Every rank has had it.
  bool is_shared() const { return is_shared_; }

 private:
  fencil_status status_;
  bool is_shared_;
};

/// "name=value"
using List = std::vector<std::string>;

template <typename T>
constexpr int type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8,
                "an element is a bool, an integer, a float or a double");
  constexpr int doublings = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return FENCIL_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? FENCIL_FLOAT32 : FENCIL_FLOAT64;
  return (std::is_signed_v<T> ? FENCIL_INT8 : FENCIL_UINT8) + doublings;
}

/// Describes the host's memory, which is read-only if `T` is const. `strides` count elements; with
/// none, the last axis is contiguous.
template <typename T>
fencil_array view(T* data, const std::vector<int64_t>& shape,
                  const std::vector<int64_t>& strides = {},
                  const std::vector<int64_t>& origin = {}) {
  const auto fits = [&](const std::vector<int64_t>& list) {
    return list.empty() || list.size() == shape.size();
  };
  if (shape.size() > FENCIL_MAX_RANK || !fits(strides) || !fits(origin))
    throw Failure(FENCIL_BAD_USAGE,
                  "error: a view has up to 7 axes, and a stride and an origin for each or none");
  fencil_array array{};
  array.data = const_cast<std::remove_const_t<T>*>(data);
  array.type = type_of<T>();
  array.rank = static_cast<int32_t>(shape.size());
  array.flags =
      (std::is_const_v<T> ? FENCIL_READ_ONLY : 0) | (strides.empty() ? 0 : FENCIL_STRIDED);
  std::copy(shape.begin(), shape.end(), array.shape);
  std::copy(origin.begin(), origin.end(), array.origin);
  for (size_t d = 0; d < strides.size(); ++d)
    array.strides[d] = strides[d] * static_cast<int64_t>(sizeof(T));
  return array;
}

namespace detail {

inline void check(fencil_status status) {
  if (status != FENCIL_OK)
    throw Failure(status, fencil_last_error(), fencil_last_error_is_shared() != 0);
}

/// A list as C takes it, until the end of the full expression.
class Words {
 public:
  explicit Words(const List& list) : words_(list.size() + 1) {
    std::transform(list.begin(), list.end(), words_.begin(),
                   [](const std::string& word) { return word.c_str(); });
  }
  operator const char* const*() const { return words_.data(); }

 private:
  std::vector<const char*> words_;
};

inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

/// Calls a function whose last parameter is its result.
template <typename Result, typename Function, typename... Arguments>
Result get(Function function, const Arguments&... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

template <typename T, void (*Free)(T*)>
class Handle {
 public:
  Handle() = default;
  /// Takes ownership.
  explicit Handle(T* handle) : handle_(handle, Free) {}
  T* get() const { return handle_.get(); }

 private:
  std::shared_ptr<T> handle_;
};

}  // namespace detail

class Field : public detail::Handle<fencil_field, fencil_field_free> {
 public:
  using Handle::Handle;

  void copy_from(const fencil_array& array) const {
    detail::check(fencil_field_copy_from(get(), &array));
  }
  void copy_to(const fencil_array& array) const {
    detail::check(fencil_field_copy_to(get(), &array));
  }
  void save(const std::string& file) const {
    detail::check(fencil_field_save(get(), file.c_str()));
  }
  fencil_array view() const {
    fencil_array array{};
    detail::check(fencil_field_view(get(), &array, nullptr));
    return array;
  }
};

struct Parameter {
  std::string name;
  std::string axes;
  int type = 0;
  int rank = 0;
  bool is_output = false;
  bool is_distributed = false;
};

class Call : public detail::Handle<fencil_call, fencil_call_free> {
 public:
  using Handle::Handle;

  std::string entry() const { return detail::get<const char*>(fencil_call_entry, get()); }
  std::vector<Parameter> parameters() const {
    std::vector<Parameter> all;
    for (;;) {
      const auto p =
          detail::get<fencil_parameter>(fencil_call_parameter, get(), static_cast<int>(all.size()));
      if (!p.name) return all;
      all.push_back({p.name, p.axes, p.type, p.rank, p.is_output != 0, p.is_distributed != 0});
    }
  }

  const Call& bind(const std::string& name, const fencil_array& array) const {
    return chain(fencil_call_bind(get(), name.c_str(), &array));
  }
  const Call& bind(const std::string& name, const Field& field) const {
    return chain(fencil_call_bind_field(get(), name.c_str(), field.get()));
  }
  template <typename T>
  const Call& set(const std::string& name, T value) const {
    return chain(fencil_call_set_scalar(get(), name.c_str(), type_of<T>(), &value));
  }
  const Call& freeze(const std::string& name, bool frozen = true) const {
    return chain(fencil_call_freeze(get(), name.c_str(), frozen));
  }
  const Call& initialize(const List& values, const List& sizes = {}) const {
    return chain(fencil_call_initialize(get(), detail::Words(values), detail::Words(sizes)));
  }
  const Call& restart(const std::string& path, const List& values = {},
                      const List& sizes = {}) const {
    return chain(
        fencil_call_restart(get(), path.c_str(), detail::Words(values), detail::Words(sizes)));
  }
  void clear() const { detail::check(fencil_call_clear(get())); }

  void compile() const { detail::check(fencil_call_compile(get(), 0)); }
  void compile_in_background() const { detail::check(fencil_call_compile(get(), 1)); }
  bool is_compiling() const { return detail::get<int>(fencil_call_is_compiling, get()) != 0; }
  void run() const { detail::check(fencil_call_run(get())); }
  void run_steps(int64_t steps, fencil_step_function after_step = nullptr,
                 void* context = nullptr) const {
    detail::check(fencil_call_run_steps(get(), steps, after_step, context));
  }
  const Call& stop_when(fencil_stop_function stop, void* context = nullptr) const {
    return chain(fencil_call_stop_when(get(), stop, context));
  }

  template <typename T>
  T scalar(const std::string& name) const {
    return detail::get<T>(fencil_call_get_scalar, get(), name.c_str(), type_of<T>());
  }
  Field field(const std::string& name) const {
    return Field(detail::get<fencil_field*>(fencil_call_get_field, get(), name.c_str()));
  }
  void label(const std::string& name, const List& labels) const {
    detail::check(fencil_call_label(get(), name.c_str(), detail::Words(labels)));
  }
  void save(const List& files, bool dry_run = false) const {
    detail::check(fencil_call_save(get(), detail::Words(files), dry_run));
  }
  void append(const List& files, const List& options = {}, bool dry_run = false) const {
    detail::check(fencil_call_append(get(), detail::Words(files), detail::Words(options), dry_run));
  }
  std::string print(const std::string& pass) const {
    return detail::get<const char*>(fencil_call_print, get(), pass.c_str());
  }
  double statistic(const std::string& name) const {
    return detail::get<double>(fencil_call_statistic, get(), name.c_str());
  }

 private:
  const Call& chain(fencil_status status) const {
    detail::check(status);
    return *this;
  }
};

class Module : public detail::Handle<fencil_module, fencil_module_free> {
 public:
  using Handle::Handle;

  /// `entry` may be empty if there is one fencil.
  Call call(const std::string& entry = {}, const List& options = {}) const {
    return Call(detail::get<fencil_call*>(fencil_call_create, get(), detail::or_null(entry),
                                          detail::Words(options)));
  }
  Field field(const std::string& type, const List& sizes = {}, const List& options = {}) const {
    return Field(detail::get<fencil_field*>(fencil_field_create, get(), type.c_str(),
                                            detail::Words(sizes), detail::Words(options)));
  }

  /// Both return whether the text has changed.
  bool reload() const { return detail::get<int>(fencil_module_reload, get(), nullptr) != 0; }
  bool reload(const std::string& text) const {
    return detail::get<int>(fencil_module_reload, get(), text.c_str()) != 0;
  }

  List entries() const {
    List names;
    while (const char* name =
               detail::get<const char*>(fencil_module_entry, get(), static_cast<int>(names.size())))
      names.emplace_back(name);
    return names;
  }
  /// The messages of the warnings so far.
  List warnings() const {
    List messages;
    for (const char* message = nullptr;; messages.emplace_back(message)) {
      detail::check(
          fencil_module_warning(get(), static_cast<int>(messages.size()), &message, nullptr));
      if (!message) return messages;
    }
  }
  std::optional<std::pair<std::string, std::string>> connectivity(const std::string& name) const {
    const char* from = nullptr;
    const char* to =
        detail::get<const char*>(fencil_module_connectivity, get(), name.c_str(), &from);
    if (!from) return std::nullopt;
    return std::pair(from, to);
  }
  std::string print(const std::string& entry, const std::string& pass, const List& values = {},
                    const List& sizes = {}, const List& options = {}) const {
    return detail::get<const char*>(fencil_module_print, get(), detail::or_null(entry),
                                    pass.c_str(), detail::Words(values), detail::Words(sizes),
                                    detail::Words(options));
  }
};

class Mesh : public detail::Handle<fencil_mesh, fencil_mesh_free> {
 public:
  using Handle::Handle;

  void set_table(const std::string& connectivity, const fencil_array& table, int base = 0) const {
    detail::check(fencil_mesh_set_table(get(), connectivity.c_str(), &table, base));
  }
  void read_table(const std::string& connectivity, const std::string& from, const std::string& to,
                  const std::string& file) const {
    detail::check(fencil_mesh_read_table(get(), connectivity.c_str(), from.c_str(), to.c_str(),
                                         file.c_str()));
  }
  void set_owners(const std::string& location, const fencil_array& numbers,
                  const fencil_array& owners, int base = 0) const {
    detail::check(fencil_mesh_set_owners(get(), location.c_str(), &numbers, &owners, base));
  }

  int64_t count(const std::string& location) const {
    return detail::get<int64_t>(fencil_mesh_count, get(), location.c_str());
  }
  fencil_array table(const std::string& connectivity) const {
    return detail::get<fencil_array>(fencil_mesh_table, get(), connectivity.c_str());
  }
  fencil_array variable(const std::string& name) const {
    return detail::get<fencil_array>(fencil_mesh_variable, get(), name.c_str());
  }
  std::string describe() const { return detail::get<const char*>(fencil_mesh_describe, get()); }
  /// An empty path is left out.
  void save(const std::string& grid_path, const std::string& lattice_path = {}) const {
    detail::check(
        fencil_mesh_save(get(), detail::or_null(grid_path), detail::or_null(lattice_path)));
  }
  void save_renumbered(const std::string& grid_path, const std::string& lattice_path = {}) const {
    detail::check(fencil_mesh_save_renumbered(get(), detail::or_null(grid_path),
                                              detail::or_null(lattice_path)));
  }
  void prepare() const { detail::check(fencil_mesh_prepare(get())); }
};

class Profile {
 public:
  /// Each is JSON or the path of a file. Several are the ranks of one run.
  explicit Profile(const List& parts)
      : json_(detail::get<const char*>(fencil_profile_render, detail::Words(parts), "json",
                                       nullptr)) {}

  const std::string& json() const { return json_; }
  /// "text", "json", "html" or "trace"
  std::string render(const std::string& format = "text") const {
    return detail::get<const char*>(fencil_profile_render, detail::Words({json_}), format.c_str(),
                                    nullptr);
  }
  /// With no format, it goes by the end of the path.
  void save(const std::string& path, const std::string& format = {}) const {
    detail::check(fencil_profile_render(detail::Words({json_}), detail::or_null(format),
                                        path.c_str(), nullptr));
  }
  std::string changes_since(const Profile& before) const {
    return detail::get<const char*>(fencil_profile_compare, before.json_.c_str(), json_.c_str());
  }

 private:
  std::string json_;
};

class Runtime : public detail::Handle<fencil_runtime, fencil_runtime_free> {
 public:
  explicit Runtime(const List& options = {})
      : Handle(detail::get<fencil_runtime*>(fencil_runtime_create, detail::Words(options))) {}
  explicit Runtime(std::initializer_list<std::string> options) : Runtime(List(options)) {}
  /// `communicator` is MPI_Comm_c2f(comm).
  explicit Runtime(int communicator, const List& options = {})
      : Handle(detail::get<fencil_runtime*>(fencil_runtime_create_mpi, communicator,
                                            detail::Words(options))) {}

  void finalize() const { detail::check(fencil_runtime_finalize(get())); }
  void agree(fencil_status status = FENCIL_OK, const std::string& message = {}) const {
    detail::check(fencil_runtime_agree(get(), status, message.c_str()));
  }
  void compare(const std::string& subject, const std::string& value) const {
    detail::check(fencil_runtime_compare(get(), subject.c_str(), value.c_str()));
  }
  Profile profile(bool clear = false) const {
    return Profile(
        {detail::get<const char*>(fencil_runtime_profile, get(), static_cast<int>(clear))});
  }
  int threads() const { return info(0); }
  int rank() const { return info(1); }
  int ranks() const { return info(2); }
  /// Why compiled code cannot be kept on disk. The text is empty if it can.
  std::string cache_problem() const {
    return detail::get<const char*>(fencil_runtime_cache_problem, get());
  }

  /// With no source, it has only the tables that it is given.
  Mesh mesh(const std::string& source = {}, const List& options = {}) const {
    return Mesh(detail::get<fencil_mesh*>(fencil_mesh_create, get(), detail::or_null(source),
                                          detail::Words(options)));
  }
  Module load(const std::string& path, const Mesh& mesh = {}, const List& options = {}) const {
    return Module(detail::get<fencil_module*>(fencil_module_load, get(), mesh.get(), path.c_str(),
                                              detail::Words(options)));
  }
  Module parse(const std::string& text, const Mesh& mesh = {}, const std::string& name = {},
               const List& options = {}) const {
    return Module(detail::get<fencil_module*>(fencil_module_parse, get(), mesh.get(), text.c_str(),
                                              detail::or_null(name), detail::Words(options)));
  }
  Module parse_generated(const fencil_generated_text& text, const Mesh& mesh = {},
                         const List& options = {}) const {
    return Module(detail::get<fencil_module*>(fencil_module_parse_generated, get(), mesh.get(),
                                              &text, detail::Words(options)));
  }

 private:
  int info(int which) const {
    int value = 0;
    const auto at = [&](int n) { return n == which ? &value : nullptr; };
    detail::check(fencil_runtime_info(get(), at(0), at(1), at(2)));
    return value;
  }
};

}  // namespace v1
}  // namespace fencil
