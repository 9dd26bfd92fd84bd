// What a launcher such as mpirun or srun has told this process through its environment.
#pragma once

#include <optional>
#include <string>

namespace fencil {

struct Launch {
  /// The environment variable, as NAME=VALUE, that shows that there are several processes. Empty if
  /// no variable does.
  std::string evidence;
  /// Whether there are or may be several processes, and the launcher offers MPI a way to find them.
  bool invites_mpi = false;
  /// Whether the launcher belongs to an MPI of the MPICH family. Slurm belongs to none.
  bool is_of_mpich = false;
};

Launch find_launch();

/// Returns the rank that a launcher has given this process, or nothing without a launcher.
std::optional<int> launched_rank();

}  // namespace fencil
