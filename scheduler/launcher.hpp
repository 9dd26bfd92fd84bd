// What a launcher such as mpirun or srun has told this process through its environment.
#pragma once

#include <optional>
#include <string>

namespace fencil {

struct Launch {
  /// The variable, as NAME=VALUE, which shows that there are several processes. Empty if none does.
  std::string evidence;
  /// There are or may be several processes, and the launcher offers MPI a way to find them.
  bool invites_mpi = false;
};

Launch find_launch();

/// Nothing without a launcher.
std::optional<int> launched_rank();

}  // namespace fencil
