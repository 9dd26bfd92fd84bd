#include "scheduler/ranks/mpi_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "scheduler/threads/own_folder.hpp"

namespace fencil {
namespace {

/// MPI libraries that have the same binary interface.
struct Family {
  /// Its plug-in is that name with ".so".
  std::string_view name;
  /// One of these is in the name of each library of the family.
  std::vector<std::string_view> makers;
  /// The files to try if the host has loaded no MPI.
  std::vector<const char*> files;

  bool has(const MpiLibrary& library) const {
    const std::string own = library.name();
    return std::ranges::any_of(makers, [&](auto maker) { return own.find(maker) != own.npos; });
  }
};

/// The first is the default.
std::vector<Family> families() {
  return {{"openmpi", {"Open MPI"}, {"libmpi.so.40"}},
          {"mpich",
           {"MPICH", "MVAPICH", "Intel(R) MPI", "ParaStation"},
           {"libmpi.so.12", "libmpich.so.12"}}};
}

constexpr const char* kBuildOne =
    "\nnote: `fencil mpi-plugin MPICC` builds a plug-in with the compiler of any MPI";

std::filesystem::path plugin_path(std::string_view name) {
  return own_folder() / "fencil-mpi" / (std::string(name) + ".so");
}

std::string described(const MpiLibrary& library) {
  return library.name() + " (" + library.file() + ")";
}

[[noreturn]] void refuse_mismatch(const MpiLibrary& host, const std::string& wanted) {
  throw std::runtime_error("this process has loaded " + described(host) + ", but " + wanted +
                           "\nnote: a process can use only one MPI" + kBuildOne);
}

/// Plug-ins and their MPIs are never closed, since an MPI leaves threads and handlers behind.
void* open_plugin(const std::filesystem::path& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw std::runtime_error("cannot open the plug-in for MPI: " + std::string(dlerror()) +
                             kBuildOne);
  return handle;
}

Mpi checked(const MpiLibrary& library, void* plugin, const std::filesystem::path& path) {
  const auto* calls = static_cast<const fencil_mpi_plugin*>(dlsym(plugin, "fencil_mpi"));
  if (!calls || calls->version != FENCIL_MPI_PLUGIN_VERSION)
    throw std::runtime_error(path.string() + " is no plug-in for this version of fencil" +
                             kBuildOne);
  return {library, calls};
}

Mpi with_family(const Family& family, const MpiLibrary& library) {
  // The plug-in can see only global symbols, and Python loads its modules' libraries locally.
  dlopen(library.file(), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  return checked(library, open_plugin(plugin_path(family.name)), plugin_path(family.name));
}

/// Uses a plug-in that links its own MPI. If the host has loaded another, that is an error if the
/// plug-in `is_required`, and otherwise gives nothing.
std::optional<Mpi> with_own(const std::filesystem::path& path,
                            const std::optional<MpiLibrary>& host, bool is_required) {
  void* plugin = open_plugin(path);
  const std::optional<MpiLibrary> own = MpiLibrary::in(plugin);
  if (!own) throw std::runtime_error(path.string() + " links no MPI" + kBuildOne);
  if (!host || host == own) return checked(*own, plugin, path);
  if (is_required) refuse_mismatch(*host, path.string() + " was built for " + described(*own));
  dlclose(plugin);
  return std::nullopt;
}

Mpi load_first(const std::vector<Family>& candidates, const Launch& launch) {
  std::string tried;
  for (const Family& family : candidates) {
    if (!exists(plugin_path(family.name))) continue;
    for (const char* file : family.files) {
      void* handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
      const std::optional<MpiLibrary> library = handle ? MpiLibrary::in(handle) : std::nullopt;
      if (library && family.has(*library)) return with_family(family, *library);
      tried += "\nnote: " + (handle ? file + std::string(" is another MPI") : dlerror());
    }
  }
  throw std::runtime_error("a launcher has started this process" +
                           (launch.evidence.empty() ? "" : " (" + launch.evidence + ")") +
                           ", but no MPI library was found" + tried +
                           "\nnote: put the folder of the launcher's MPI into LD_LIBRARY_PATH" +
                           kBuildOne);
}

Mpi choose(const Launch& launch) {
  const std::optional<MpiLibrary> host = MpiLibrary::loaded();
  std::vector<Family> candidates = families();
  const auto hosts = std::ranges::find_if(
      candidates, [&](const Family& family) { return host && family.has(*host); });
  const char* setting = secure_getenv("FENCIL_MPI");
  const std::string wish = setting ? setting : "";

  if (const auto named = std::ranges::find(candidates, wish, &Family::name);
      named != candidates.end()) {
    if (host && hosts != named) refuse_mismatch(*host, "FENCIL_MPI is " + wish);
    return host ? with_family(*named, *host) : load_first({*named}, launch);
  }
  if (!wish.empty() && !std::filesystem::exists(wish)) {
    throw std::runtime_error("FENCIL_MPI is `" + wish +
                             "`\nnote: it may be openmpi, mpich, or the path of a plug-in");
  }
  if (const auto own = wish.empty() ? plugin_path("site") : std::filesystem::absolute(wish);
      exists(own)) {
    if (const auto mpi = with_own(own, host, !wish.empty() || hosts == candidates.end()))
      return *mpi;
  }
  if (hosts != candidates.end()) return with_family(*hosts, *host);
  if (host) refuse_mismatch(*host, "fencil has plug-ins only for Open MPI and the MPICH family");
  if (launch.is_of_mpich) std::ranges::reverse(candidates);
  return load_first(candidates, launch);
}

}  // namespace

std::optional<MpiLibrary> MpiLibrary::in(void* handle) {
  // A profiler may replace the names without the P, but these stay in the MPI itself.
  MpiLibrary found;
  found.version_ = reinterpret_cast<decltype(version_)>(dlsym(handle, "PMPI_Get_library_version"));
  found.initialized_ = reinterpret_cast<Query>(dlsym(handle, "PMPI_Initialized"));
  found.finalized_ = reinterpret_cast<Query>(dlsym(handle, "PMPI_Finalized"));
  return found.version_ && found.initialized_ && found.finalized_ ? std::optional(found)
                                                                  : std::nullopt;
}

std::optional<MpiLibrary> MpiLibrary::loaded() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* list) {
        if (std::string_view(object->dlpi_name).find("mpi") != std::string_view::npos)
          static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &files);
  std::optional<MpiLibrary> chosen = in(RTLD_DEFAULT);
  for (const std::string& file : files) {
    void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    if (const std::optional<MpiLibrary> found = in(handle);
        found && (!chosen || (found->was_started() && !chosen->was_started())))
      chosen = found;
    dlclose(handle);
  }
  return chosen;
}

std::string MpiLibrary::name() const {
  // MPICH's limit, which is the largest of any MPI.
  constexpr size_t kLongestVersion = 8192;
  std::array<char, kLongestVersion> text{};
  int length = 0;
  version_(text.data(), &length);
  std::string name = text.data();
  name.erase(std::min(name.size(), name.find_first_of(",\n")));
  std::ranges::replace(name, '\t', ' ');
  return name;
}

const char* MpiLibrary::file() const {
  Dl_info object{};
  dladdr(reinterpret_cast<void*>(version_), &object);
  return object.dli_fname;
}

bool MpiLibrary::ask(Query query) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

const Mpi& open_mpi(const Launch& launch) {
  static const Mpi mpi = choose(launch);
  return mpi;
}

}  // namespace fencil
