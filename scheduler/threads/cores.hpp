// The cores that fencil's threads may use.
#pragma once

#include <vector>

namespace fencil {

/// Returns the cores of this thread and of OpenMP's places, in ascending order. The places count
/// because, with OMP_PROC_BIND, OpenMP ties the host's first thread to one core before anything
/// else runs.
std::vector<int> usable_cores();

/// Binds the calling thread to `cores`. Fencil's own threads need this, since a new thread inherits
/// the cores of the thread that made it.
void run_this_thread_on(const std::vector<int>& cores);

}  // namespace fencil
