// The cores that fencil's threads may use.
#pragma once

#include <vector>

#include "scheduler/communicator.hpp"

namespace fencil {

/// Those of this thread, and of OpenMP's places: with OMP_PROC_BIND, OpenMP has tied the host's
/// first thread to one core before anything else runs. Ascending.
std::vector<int> usable_cores();

/// For a thread of our own, which starts with the cores of the thread that made it.
void run_this_thread_on(const std::vector<int>& cores);

/// Collective. This rank's cores, divided by the ranks that may use the same: a launcher binds a
/// rank to a core, to a socket, or not at all. At least 1.
int share_of_cores(Communicator& ranks);

}  // namespace fencil
