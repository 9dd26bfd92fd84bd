// The `fencil` command: its flags and its exit codes.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <limits>
#include <sstream>

#include "runtime/cli/options.hpp"

namespace fencil::cli {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;

/// CLI11 alone would read `010` as octal.
std::string as_decimal(std::string& digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos)
    return fmt::format("`{}` is not a count", digits);
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return {};
}

void add_program_options(CLI::App& command, Options& options) {
  command.add_option("FILE", options.file, "The program, as .fen or .cpp")->required();
  command.add_option("VALUES", options.values,
                     "NAME=VALUE: a number, file.npy, file.nc:variable or an expression");
  command.add_option("--entry", options.entry, "The fencil, if the file has several");
  command.add_option("-D", options.defines, "NAME or NAME=VALUE: a macro for a C++ file")
      ->allow_extra_args(false);
  command.add_option("-I", options.include_folders, "A folder of headers for a C++ file")
      ->allow_extra_args(false);
  command.add_option("--mesh", options.mesh,
                     "An ICON, MPAS or UGRID file, icosahedral:RnBk or torus:NxM");
  command.add_option("--lattice", options.lattice, "The lookup table of a lattice of your own");
  command
      .add_option("--size", options.sizes, "AXIS=N: the extent of fields that come from no file")
      ->allow_extra_args(false);
  command.add_option("--layout", options.layout, "The axis with unit stride")
      ->check(CLI::IsMember({"vertical", "horizontal"}));
  command.add_flag("--no-colorize", options.no_colorize, "Read every neighbor from its table");
  command.add_flag("--strict", options.strict,
                   "No fused multiply-add; sum neighbors in the file's order");
}

using Command = void (*)(const Runtime&, const Options&);

/// Null, with `help` filled in, if there is only that to print.
Command parse(int argc, char** argv, Options& options, std::string& help) {
  CLI::App app("Runs stencil programs on meshes and Cartesian grids.", "fencil");
  app.set_version_flag("--version", fencil_version());
  app.require_subcommand(0, 1);

  CLI::App* run = app.add_subcommand("run", "Compile a fencil and run it");
  add_program_options(*run, options);
  run->add_option("--out", options.outputs, "NAME=FILE: write a field as .npy or .nc")
      ->allow_extra_args(false);
  run->add_option("--steps", options.steps, "Call the fencil this many times")
      ->transform(CLI::Validator(as_decimal, ""))
      ->check(CLI::Range(0, std::numeric_limits<int>::max()));
  run->add_option("--threads", options.threads,
                  "At most this many threads (default: every core, or a rank's share)")
      ->transform(CLI::Validator(as_decimal, ""))
      ->check(CLI::Range(1, 1 << 16));
  run->add_flag("--interpret", options.interpret, "Use the reference interpreter");
  run->add_flag("--check", options.check, "Report the first missing value that reaches an output");
  run->add_flag("--autotune", options.autotune, "Time several plans, and remember the fastest");
  run->add_option("--distribute", options.distribute,
                  "Under mpirun: which fields are divided among the ranks")
      ->check(CLI::IsMember({"large", "always", "never"}));
  run->add_option("--partition", options.partition, "Under mpirun: how Cartesian fields are cut")
      ->check(CLI::IsMember({"slabs", "blocks"}));
  run->add_flag("--no-cache", options.no_cache, "Neither read nor write compiled code on disk");
  run->add_flag("--json", options.json, "Print one JSON object");

  CLI::App* ir = app.add_subcommand("ir", "Print a fencil after a pass of the compiler");
  add_program_options(*ir, options);
  List passes;
  while (const char* name = fencil_pass_name(static_cast<int>(passes.size())))
    passes.emplace_back(name);
  ir->add_option("--after", options.after, "The pass")->check(CLI::IsMember(passes));

  CLI::App* mesh = app.add_subcommand("mesh", "Describe a mesh and its lattice");
  mesh->add_option("MESH", options.mesh,
                   "An ICON, MPAS or UGRID file, icosahedral:RnBk or torus:NxM")
      ->required();
  mesh->add_option("--out", options.grid_out, "Write it as an ICON grid file");
  mesh->add_option("--lattice", options.lattice, "The lookup table of a lattice of your own");
  mesh->add_option("--lattice-out", options.lattice_out, "Write the lookup table in use");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream text;
    if (error.get_exit_code() == 0) {
      app.exit(error, text);
      help = text.str();
      return nullptr;
    }
    if (app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-')
      refuse_usage(fmt::format("`{}` is not a command: give run, ir or mesh", argv[1]));
    refuse_usage(error.what());
  }
  if (app.get_subcommands().empty()) refuse_usage("give a command: run, ir or mesh");
  return run->parsed() ? run_command : ir->parsed() ? ir_command : mesh_command;
}

List runtime_options(const Options& options) {
  List list = {"distribute=" + options.distribute, "partition=" + options.partition};
  if (options.threads > 0) list.push_back(fmt::format("threads={}", options.threads));
  if (options.no_cache) list.emplace_back("cache=off");
  return list;
}

int exit_code(const Failure& failure) {
  return failure.status() == FENCIL_BAD_USAGE ? kBadUsage : kBadInput;
}

void print(const Failure& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  if (failure.status() == FENCIL_BAD_USAGE)
    std::fputs(
        "note: `fencil --help` lists the commands, and `fencil run --help` the flags of one\n",
        stderr);
}

/// Every rank returns the same code, and the first one prints.
int dispatch(int argc, char** argv) {
  Options options;
  std::string help;
  Command command = nullptr;
  std::optional<Failure> failure;
  try {
    command = parse(argc, argv, options, help);
  } catch (const Failure& usage) {
    options = {};
    failure = usage;
  }
  List settings = runtime_options(options);
  settings.emplace_back("mpi=true");
  const Runtime runtime(settings);
  const bool speaks = runtime.rank() == 0;
  try {
    if (!failure) runtime.agree(FENCIL_OK, command == run_command ? "command, run" : "command");
    if (command == run_command) command(runtime, options);
    if (command && command != run_command && speaks)
      command(Runtime(runtime_options(options)), options);
    if (speaks && (std::fputs(help.c_str(), stdout) < 0 || std::fflush(stdout) != 0 ||
                   std::ferror(stdout) != 0))
      throw Failure(FENCIL_ERROR, "error: cannot write to the standard output");
  } catch (const Failure& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure.emplace(FENCIL_ERROR, std::string("error: ") + error.what());
  }
  try {
    if (!failure) runtime.agree();
    if (failure && !failure->is_shared()) runtime.agree(failure->status(), failure->what());
  } catch (const Failure& agreed) {
    failure = agreed;
  }
  if (failure && speaks) print(*failure);
  runtime.finalize();
  return failure ? exit_code(*failure) : 0;
}

}  // namespace
}  // namespace fencil::cli

int main(int argc, char** argv) {
  // A limit on file sizes should be an error that names the file, and leave no temporary one
  // behind.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return fencil::cli::dispatch(argc, argv);
  } catch (const fencil::Failure& failure) {
    fencil::cli::print(failure);
    return fencil::cli::exit_code(failure);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return fencil::cli::kBadInput;
}
