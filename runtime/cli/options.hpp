// What the command line says.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/ranks/distribution.hpp"

namespace fencil::cli {

/// A command line that is wrong whatever the files hold: exit code 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string file;
  /// NAME=VALUE
  std::vector<std::string> values;
  std::string entry;
  std::string mesh;
  std::string lattice;
  /// AXIS=N
  std::vector<std::string> sizes;
  std::string layout = "vertical";
  bool no_colorize = false;
  bool strict = false;

  /// NAME=FILE
  std::vector<std::string> outputs;
  int steps = 1;
  /// 0 for every core.
  int threads = 0;
  bool interpret = false;
  bool check = false;
  bool json = false;
  bool autotune = false;
  std::string distribute = "large";
  std::string partition = "slabs";
  /// Null in one process.
  std::shared_ptr<Communicator> ranks;

  std::string after = "core";

  std::string grid_out;
  std::string lattice_out;
};

/// Splits at the first `=`. `form` shows what was expected.
std::pair<std::string, std::string> split_assignment(const std::string& word, const char* form);

void run_command(const Options& options);
void ir_command(const Options& options);
void mesh_command(const Options& options);

/// What `--after` accepts.
std::vector<std::string> ir_stages();

}  // namespace fencil::cli
