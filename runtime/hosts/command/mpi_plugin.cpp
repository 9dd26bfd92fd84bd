// `fencil mpi-plugin`, which builds the plug-in for an MPI that fencil has none for.
#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/hosts/command/options.hpp"

namespace fencil::cli {

void mpi_plugin_command(const Runtime& /*runtime*/, const Options& options) {
  namespace fs = std::filesystem;
  Dl_info library{};
  // That text lies in the library, whereas the address of a function may lie in this program.
  dladdr(fencil_version(), &library);
  const fs::path folder = fs::canonical(library.dli_fname).replace_filename("fencil-mpi");
  const fs::path out = options.plugin_out.empty() ? folder / "site.so" : options.plugin_out.c_str();

  List words = options.compiler;
  words.insert(words.begin() + 1, {"-O2", "-shared", "-fPIC", folder / "plugin.c", "-o", out});
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, arguments[0], {}, {}, arguments.data(), environ)) {
    throw Failure(FENCIL_ERROR, fmt::format("error: cannot run `{}`: {}", words[0],
                                            std::generic_category().message(error)));
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) {
    throw Failure(
        FENCIL_ERROR,
        fmt::format("error: `{}` could not build {}\nnote: give the C compiler of an MPI, "
                    "and use --out if you may not write to that folder",
                    words[0], out.string()));
  }
  fmt::print("wrote {}\n", out.string());
  if (!options.plugin_out.empty())
    fmt::print("To use it, set FENCIL_MPI={}\n", fs::absolute(out).string());
}

}  // namespace fencil::cli
