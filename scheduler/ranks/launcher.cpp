#include "scheduler/ranks/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace fencil {
namespace {

/// The names of a launcher's environment variables. A name is null if the launcher has no such
/// variable.
struct LauncherVariables {
  const char* rank;
  const char* size;
  /// The number of processes on this node.
  const char* local_size;
};

/// The order matters: a launcher may start its daemons through a launcher later in this list, whose
/// variables then describe the daemons.
constexpr auto kLaunchers = std::to_array<LauncherVariables>({
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", nullptr},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},              // MPICH, Intel MPI, Slurm's PMI-2
    {"PMI_ID", nullptr, nullptr},                             // MPICH with a port
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", nullptr},  // MVAPICH
    {"MPIRUN_RANK", "MPIRUN_NPROCS", nullptr},                // mpirun_rsh
    {"PMIX_RANK", nullptr, nullptr},
    {"PALS_RANKID", nullptr, "PALS_LOCAL_SIZE"},            // Cray's mpiexec
    {"ALPS_APP_PE", nullptr, nullptr},                      // Cray's aprun
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", nullptr},  // IBM's jsrun
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", nullptr},
});

/// Slurm gives step numbers from here on to a batch script and to the shell of salloc.
constexpr int64_t kFirstSpecialStep = 0xfffffff0;

/// Returns the number in an environment variable, or -1 if the variable is not set to a number.
int64_t number_in(const char* variable) {
  const char* text = variable ? secure_getenv(variable) : nullptr;
  if (!text) return -1;
  char* end = nullptr;
  const int64_t number = std::strtoll(text, &end, 10);
  return end == text ? -1 : number;
}

std::string setting_of(const char* variable) {
  return std::string(variable) + "=" + std::to_string(number_in(variable));
}

/// Returns the setting that shows that there are several processes. Returns an empty string if the
/// variables say that there is one process, and nothing if they do not tell.
std::optional<std::string> evidence_in(const LauncherVariables& names) {
  if (number_in(names.size) > 0) return number_in(names.size) > 1 ? setting_of(names.size) : "";
  if (number_in(names.rank) > 0) return setting_of(names.rank);
  if (number_in(names.local_size) > 1) return setting_of(names.local_size);
  return std::nullopt;
}

/// Returns Slurm's variables, with no size where the size would mislead. In a batch script,
/// SLURM_NTASKS is only the number of tasks that the job may start. A shell that `srun --pty` has
/// opened is the only task that takes commands.
LauncherVariables slurm_variables() {
  const int64_t step = number_in(secure_getenv("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID");
  const char* size = nullptr;
  if (step >= 0) size = "SLURM_NTASKS";
  if (secure_getenv("SLURM_STEP_NUM_TASKS")) size = "SLURM_STEP_NUM_TASKS";
  if (step >= kFirstSpecialStep || secure_getenv("SLURM_PTY_PORT")) size = nullptr;
  return {"SLURM_PROCID", size, nullptr};
}

Launch find_processes() {
  bool has_interface = false;
  for (const LauncherVariables& names : kLaunchers) {
    if (const std::optional<std::string> evidence = evidence_in(names))
      return {*evidence, !evidence->empty()};
    has_interface = has_interface || number_in(names.rank) == 0;
  }
  if (const std::optional<std::string> evidence = evidence_in(slurm_variables()))
    return {*evidence, has_interface && !evidence->empty()};
  return {"", has_interface};
}

}  // namespace

Launch find_launch() {
  constexpr std::array kOfMpich = {"MPI_LOCALNRANKS", "MV2_COMM_WORLD_RANK", "MPIRUN_RANK",
                                   "PALS_RANKID", "ALPS_APP_PE"};
  Launch launch = find_processes();
  launch.is_of_mpich =
      number_in("OMPI_COMM_WORLD_RANK") < 0 &&
      std::ranges::any_of(kOfMpich, [](const char* name) { return number_in(name) >= 0; });
  return launch;
}

std::optional<int> launched_rank() {
  for (const LauncherVariables& names : kLaunchers) {
    if (number_in(names.rank) >= 0) return static_cast<int>(number_in(names.rank));
  }
  const int64_t task = number_in(slurm_variables().rank);
  return task >= 0 ? std::optional(static_cast<int>(task)) : std::nullopt;
}

}  // namespace fencil
