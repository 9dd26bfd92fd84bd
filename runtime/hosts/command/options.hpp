// What the command line says.
#pragma once

#include <fencil/fencil.hpp>

namespace fencil::cli {

/// For a command line that is wrong whatever the files hold.
[[noreturn]] inline void refuse_usage(const std::string& cause) {
  throw Failure(FENCIL_BAD_USAGE, "error: " + cause);
}

/// The command has failed, and has said why.
struct Reported : std::exception {};

struct Options {
  std::string file;
  /// NAME=VALUE
  List values;
  std::string entry;
  List defines;
  List include_folders;
  std::string mesh;
  std::string lattice;
  /// AXIS=N
  List sizes;
  std::string layout = "vertical";
  bool no_colorize = false;
  bool strict = false;

  /// NAME=FILE
  List outputs;
  int steps = 1;
  /// The steps between two records, or 0 if the outputs are written once.
  int every = 0;
  std::string time;
  std::string time_units;
  std::string checkpoint;
  std::string restart;
  /// 0 for every core.
  int threads = 0;
  bool interpret = false;
  bool check = false;
  bool json = false;
  bool autotune = false;
  bool no_cache = false;
  std::string distribute = "large";
  std::string partition = "slabs";
  bool symbols = false;

  /// The scalar output to differentiate, or the outputs of a product with the Jacobian.
  std::string gradient;
  std::string vjp;
  std::string jvp;
  /// The inputs of a derivative, besides those that other words name.
  List wrt;
  std::string checkpoint_bytes;

  bool differentiates() const { return !(gradient + vjp + jvp).empty(); }

  std::string trace;
  std::string html;
  std::string save;
  std::string compare;

  std::string after = "core";

  std::string grid_out;
  bool renumber = false;
  bool prepare = false;
  std::string lattice_out;

  /// The C compiler of an MPI, and its flags.
  List compiler;
  std::string plugin_out;
};

void run_command(const Runtime& runtime, const Options& options);
void profile_command(const Runtime& runtime, const Options& options);
/// Reports on profiles that have been saved, and runs nothing.
void report_command(const Runtime& runtime, const Options& options);
void repl_command(const Runtime& runtime, const Options& options);
void ir_command(const Runtime& runtime, const Options& options);
void mesh_command(const Runtime& runtime, const Options& options);
void mpi_plugin_command(const Runtime& runtime, const Options& options);

}  // namespace fencil::cli
