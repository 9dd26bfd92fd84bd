// The `fencil` command: its flags and its exit codes.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <limits>

#include "frontend/support/error.hpp"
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
  command.add_option("FILE", options.file, "The program")->required();
  command.add_option("VALUES", options.values,
                     "NAME=VALUE: a number, file.npy, file.nc:variable or an expression");
  command.add_option("--entry", options.entry, "The fencil, if the file has several");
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

int dispatch(int argc, char** argv, const std::shared_ptr<Communicator>& ranks) {
  const bool speaks = !ranks || ranks->rank() == 0;
  Options options;
  CLI::App app("Runs stencil programs on meshes and Cartesian grids.", "fencil");
  app.set_version_flag("--version", FENCIL_VERSION);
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
  run->add_flag("--json", options.json, "Print one JSON object");

  CLI::App* ir = app.add_subcommand("ir", "Print a fencil after a pass of the compiler");
  add_program_options(*ir, options);
  ir->add_option("--after", options.after, "The pass")->check(CLI::IsMember(ir_stages()));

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
    if (error.get_exit_code() == 0) return speaks ? app.exit(error) : 0;
    if (app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-')
      throw UsageError(fmt::format("`{}` is not a command: give run, ir or mesh", argv[1]));
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty()) throw UsageError("give a command: run, ir or mesh");
  if (run->parsed()) {
    options.ranks = ranks;
    run_command(options);
  }
  if (ir->parsed() && speaks) ir_command(options);
  if (mesh->parsed() && speaks) mesh_command(options);
  if (std::fflush(stdout) != 0) fail("cannot write to the standard output");
  return 0;
}

/// Every rank returns the same code, and the first one prints the reason.
int report_failures(int argc, char** argv, const std::shared_ptr<Communicator>& ranks) {
  int code = kBadInput;
  std::string message;
  bool announced = false;
  try {
    code = dispatch(argc, argv, ranks);
    if (ranks) ranks->agree("command");
    return code;
  } catch (const UsageError& error) {
    code = kBadUsage;
    message = fmt::format(
        "error: {}\nnote: `fencil --help` lists the commands, and `fencil run --help` the flags of "
        "one",
        error.what());
  } catch (const RankFailure& failure) {
    code = failure.code();
    message = failure.what();
    announced = true;
  } catch (const std::exception&) {
    message = current_failure();
  }
  try {
    if (ranks && !announced) ranks->announce(code, message);
  } catch (const RankFailure& failure) {
    code = failure.code();
    message = failure.what();
  }
  if (!ranks || ranks->rank() == 0) std::fprintf(stderr, "%s\n", message.c_str());
  return code;
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& word, const char* form) {
  const size_t sign = word.find('=');
  if (sign == 0 || sign == std::string::npos || sign + 1 == word.size())
    throw UsageError(fmt::format("`{}` is not of the form {}", word, form));
  return {word.substr(0, sign), word.substr(sign + 1)};
}

}  // namespace fencil::cli

int main(int argc, char** argv) {
  // A limit on file sizes should be an error that names the file, and leave no temporary one
  // behind.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::shared_ptr<fencil::Communicator> ranks = fencil::Communicator::of_launcher();
    const int code = fencil::cli::report_failures(argc, argv, ranks);
    if (ranks) ranks->close();
    return code;
  } catch (const std::exception& error) {
    // MPI itself has failed. The launcher ends the other ranks when this one exits.
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return fencil::cli::kBadInput;
}
