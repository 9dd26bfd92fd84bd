// The `fencil` command: its flags and its exit codes.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <limits>
#include <set>
#include <sstream>

#include "runtime/hosts/command/options.hpp"

#include "runtime/hosts/command/wording.hpp"

namespace fencil::cli {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;
constexpr int kProfiledSteps = 20;

/// CLI11 alone would read `010` as octal.
std::string as_decimal(std::string& digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos)
    return fmt::format("`{}` is not a count", digits);
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return {};
}

void add_include_option(CLI::App& command, Options& options) {
  command.add_option("-I", options.include_folders, "A folder of imports, or of C++ headers")
      ->allow_extra_args(false);
}

void add_derivative_options(CLI::App& command, Options& options) {
  CLI::Option* gradient =
      command.add_option("--gradient", options.gradient,
                         "Differentiate this scalar output, for --out NAME.gradient=FILE");
  CLI::Option* vjp = command.add_option("--vjp", options.vjp,
                                        "The same for outputs with weights, NAME.cotangent=VALUE");
  command.add_option("--jvp", options.jvp, "Carry NAME.tangent=VALUE forward to these outputs")
      ->excludes(gradient, vjp->excludes(gradient));
  command.add_option("--wrt", options.wrt, "An input to differentiate with respect to")
      ->allow_extra_args(false);
  command
      .add_option("--checkpoint-bytes", options.checkpoint_bytes,
                  "The memory that a gradient may take for the states of one loop")
      ->transform(CLI::AsSizeValue(true));
}

void add_program_options(CLI::App& command, Options& options) {
  command.add_option("FILE", options.file, "The program, as .fen or .cpp")->required();
  command.add_option("VALUES", options.values,
                     "NAME=VALUE: a number, file.npy, file.nc:variable or an expression");
  command.add_option("--entry", options.entry, "The fencil, if the file has several");
  command.add_option("-D", options.defines, "NAME or NAME=VALUE: a macro for a C++ file")
      ->allow_extra_args(false);
  add_include_option(command, options);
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
  add_derivative_options(command, options);
}

void add_threads_option(CLI::App& command, Options& options) {
  command
      .add_option("--threads", options.threads,
                  "At most this many threads (default: every core, or a rank's share)")
      ->transform(CLI::Validator(as_decimal, ""))
      ->check(CLI::Range(1, 1 << 16));
}

void add_runtime_options(CLI::App& command, Options& options) {
  add_threads_option(command, options);
  command.add_flag("--no-cache", options.no_cache, "Neither read nor write compiled code on disk");
  command.add_flag("--symbols", options.symbols,
                   "Tell perf and gdb of compiled code and its lines");
}

void add_run_options(CLI::App& command, Options& options) {
  add_program_options(command, options);
  add_runtime_options(command, options);
  command.add_option("--out", options.outputs, "NAME=FILE: write a field as .npy, .nc or .png")
      ->allow_extra_args(false);
  command.add_option("--steps", options.steps, "Call the fencil this many times")
      ->transform(CLI::Validator(as_decimal, ""))
      ->check(CLI::Range(0, std::numeric_limits<int>::max()));
  CLI::Option* every =
      command.add_option("--every", options.every, "Append the outputs after each so many steps")
          ->transform(CLI::Validator(as_decimal, ""))
          ->check(CLI::Range(1, std::numeric_limits<int>::max()));
  command.add_option("--time", options.time, "The scalar that holds the time of each record")
      ->needs(every);
  command.add_option("--time-units", options.time_units, "Such as 'seconds since 2000-01-01'")
      ->needs(every);
  command.add_option("--checkpoint", options.checkpoint,
                     "Keep the latest value of every output in this .nc file");
  command.add_option("--restart", options.restart, "Go on from this checkpoint or history");
  command.add_flag("--interpret", options.interpret, "Use the reference interpreter");
  command.add_flag("--check", options.check,
                   "Report the first missing value that reaches an output");
  command.add_flag("--autotune", options.autotune, "Time several plans, and remember the fastest");
  // The ranks compare these two as they join, so a mistake in another flag must not hide them.
  command
      .add_option("--distribute", options.distribute,
                  "Under mpirun: which fields are divided among the ranks")
      ->check(CLI::IsMember({"large", "always", "never"}))
      ->trigger_on_parse();
  command
      .add_option("--partition", options.partition, "Under mpirun: how Cartesian fields are cut")
      ->check(CLI::IsMember({"slabs", "blocks"}))
      ->trigger_on_parse();
  command.add_flag("--json", options.json, "Print one JSON object");
}

/// The name in `word`, which must have the `form` of a name, `=` and a value.
std::string name_in(const std::string& word, const char* form) {
  const size_t sign = word.find('=');
  if (sign == 0 || sign == std::string::npos || sign + 1 == word.size())
    refuse_usage(fmt::format("`{}` is not of the form {}", word, form));
  return word.substr(0, sign);
}

void check_program_options(const Options& options) {
  std::set<std::string> names;
  for (const std::string& word : options.values) {
    const std::string name = name_in(word, "NAME=VALUE");
    if (!names.insert(name).second) refuse_usage("`" + name + "` is given two values");
  }
  for (const std::string& word : options.outputs) name_in(word, "NAME=FILE");
  if (options.every > 0 && options.outputs.empty() && options.checkpoint.empty())
    refuse_usage("--every needs --out or --checkpoint");
  if (options.every > 0 && options.differentiates())
    refuse_usage("a derivative goes through all steps at once, so it cannot have --every");
  if (!options.differentiates() && !(options.wrt.empty() && options.checkpoint_bytes.empty()))
    refuse_usage("--wrt and --checkpoint-bytes need --gradient, --vjp or --jvp");
  for (const std::string& word : options.sizes) {
    const std::string digits = word.substr(name_in(word, "AXIS=N").size() + 1);
    if (digits.find_first_not_of("0123456789") != std::string::npos)
      refuse_usage(fmt::format("the size {}: `{}` is not a count", word, digits));
  }
}

bool is_saved_profile(const std::string& file) {
  return CLI::detail::to_lower(file).ends_with(".json");
}

using Command = void (*)(const Runtime&, const Options&);

/// The command to run. If there is only help to print, this fills in `help` and returns null.
Command parse(int argc, char** argv, Options& options, std::string& help) {
  CLI::App app("Runs stencil programs on meshes and Cartesian grids.", "fencil");
  app.set_version_flag("--version", fencil_version());
  app.require_subcommand(0, 1);

  CLI::App* run = app.add_subcommand("run", "Compile a fencil and run it");
  add_run_options(*run, options);

  CLI::App* profile = app.add_subcommand(
      "profile", "Run a fencil, or read saved profiles, and say where the time goes");
  add_run_options(*profile, options);
  profile->get_option("FILE")->description("The program, or a saved profile (.json)");
  profile->add_option("--trace", options.trace, "Write a Chrome trace");
  profile->add_option("--html", options.html, "Write a page with a roofline and a timeline");
  profile->add_option("--save", options.save, "Write the profile as JSON");
  profile->add_option("--compare", options.compare, "Print the changes since this saved profile")
      ->excludes("--json");

  CLI::App* repl =
      app.add_subcommand("repl", "Try definitions, statements and expressions at a prompt");
  repl->add_option("SCRIPT", options.file, "A file of inputs, in place of the standard input");
  repl->add_option("--mesh", options.mesh, "A mesh to open first");
  add_include_option(*repl, options);
  add_runtime_options(*repl, options);

  CLI::App* ir = app.add_subcommand("ir", "Print a fencil after a pass of the compiler");
  add_program_options(*ir, options);
  add_threads_option(*ir, options);
  List passes;
  while (const char* name = fencil_pass_name(static_cast<int>(passes.size())))
    passes.emplace_back(name);
  ir->add_option("--after", options.after, "The pass")->check(CLI::IsMember(passes));

  CLI::App* mesh = app.add_subcommand("mesh", "Describe a mesh and its lattice");
  mesh->add_option("MESH", options.mesh,
                   "An ICON, MPAS or UGRID file, icosahedral:RnBk or torus:NxM")
      ->required();
  CLI::Option* grid = mesh->add_option("--out", options.grid_out, "Write it as an ICON grid file");
  mesh->add_flag("--renumber", options.renumber, "Number that grid's elements along the lattice")
      ->needs(grid);
  CLI::Option* lattice =
      mesh->add_option("--lattice", options.lattice, "The lookup table of a lattice of your own");
  mesh->add_flag("--prepare", options.prepare,
                 "Write MESH.slices, so that a rank reads only its slice")
      ->excludes(lattice);
  mesh->add_option("--lattice-out", options.lattice_out, "Write the lookup table in use");

  CLI::App* plugin = app.add_subcommand("mpi-plugin", "Build the plug-in for another MPI");
  plugin->add_option("MPICC", options.compiler, "That MPI's C compiler; its flags follow a --")
      ->required();
  plugin->add_option("--out", options.plugin_out, "Write it there, and not beside the library");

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
      refuse_usage(fmt::format(
          "`{}` is not a command: give run, profile, repl, ir, mesh or mpi-plugin", argv[1]));
    refuse_usage(error.what());
  }
  if (app.get_subcommands().empty())
    refuse_usage("give a command: run, profile, repl, ir, mesh or mpi-plugin");
  if (repl->parsed()) return repl_command;
  if (mesh->parsed()) return mesh_command;
  if (plugin->parsed()) return mpi_plugin_command;
  if (profile->parsed() && is_saved_profile(options.file)) return report_command;
  check_program_options(options);
  if (ir->parsed()) return ir_command;
  if (options.mesh.empty() && !options.lattice.empty()) refuse_usage("--lattice needs --mesh");
  if (run->parsed()) return run_command;
  // With an output file there are no extra steps, so that the file is the one that `run` writes.
  if (profile->count("--steps") == 0 && options.outputs.empty() && options.checkpoint.empty() &&
      !options.differentiates())
    options.steps = kProfiledSteps;
  return profile_command;
}

List runtime_options(const Options& options) {
  List list = {"distribute=" + options.distribute, "partition=" + options.partition};
  list.insert(list.end(), kWording.begin(), kWording.end());
  if (options.threads > 0) list.push_back(fmt::format("threads={}", options.threads));
  if (options.no_cache) list.emplace_back("cache=off");
  if (options.symbols) list.emplace_back("symbols=true");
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

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Failure(FENCIL_ERROR, "error: cannot write to the standard output");
}

/// The library compares the program, the mesh, the values and the outputs. Threads, layouts, caches
/// and symbols are each rank's own affair.
void require_same_flags(const Runtime& runtime, Command command, const Options& options) {
  runtime.compare("command", command == run_command ? "run" : "profile");
  runtime.compare("number of steps", std::to_string(options.steps));
  runtime.compare("steps between records", std::to_string(options.every));
  List flags;
  for (const auto& [flag, is_set] :
       {std::pair("--no-colorize", options.no_colorize), std::pair("--strict", options.strict),
        std::pair("--interpret", options.interpret), std::pair("--check", options.check),
        std::pair("--autotune", options.autotune), std::pair("--json", options.json)}) {
    if (is_set) flags.emplace_back(flag);
  }
  for (const auto& [flag, file] :
       {std::pair("--trace ", options.trace), std::pair("--html ", options.html),
        std::pair("--save ", options.save), std::pair("--compare ", options.compare)}) {
    if (!file.empty()) flags.push_back(flag + file);
  }
  runtime.compare("flags", CLI::detail::join(flags, " "));
}

/// Every rank returns the same code, and the first one prints.
int on_all_ranks(const Options& options, bool profiles,
                 const std::function<void(const Runtime&)>& work) {
  List settings = runtime_options(options);
  settings.emplace_back("mpi=true");
  if (profiles) settings.emplace_back("profile=true");
  const Runtime runtime(settings);
  std::optional<Failure> failure;
  try {
    work(runtime);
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
  if (failure && runtime.rank() == 0) print(*failure);
  runtime.finalize();
  return failure ? exit_code(*failure) : 0;
}

/// Whether the words are meant for a command that runs on ranks, even if they are wrong.
bool needs_ranks(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  const bool reads_saved = argc > 2 && is_saved_profile(argv[2]);
  return name == "run" || (name == "profile" && !reads_saved);
}

/// A rank can start MPI only once, and only along with all others. So a command that needs no ranks
/// leaves it alone, and a rank's script may use such a command freely.
int dispatch(int argc, char** argv) {
  Options options;
  std::string help;
  Command command = nullptr;
  try {
    command = parse(argc, argv, options, help);
  } catch (const Failure& failure) {
    if (!needs_ranks(argc, argv)) throw;
    // Some launchers leave the other ranks waiting forever for one that never starts MPI.
    return on_all_ranks(options, false, [&](const Runtime&) { throw failure; });
  }
  if (command == run_command || command == profile_command) {
    return on_all_ranks(options, command == profile_command, [&](const Runtime& runtime) {
      require_same_flags(runtime, command, options);
      command(runtime, options);
      flush_output();
    });
  }
  if (command) command(Runtime(runtime_options(options)), options);
  std::fputs(help.c_str(), stdout);
  flush_output();
  return 0;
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
  } catch (const fencil::cli::Reported&) {
    return fencil::cli::kBadInput;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return fencil::cli::kBadInput;
}
