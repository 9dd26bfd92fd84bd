// Divides the cores of a machine among the ranks on it.
#pragma once

#include "scheduler/ranks/communicator.hpp"

namespace fencil {

/// Collective. This rank's cores, divided by the ranks that may use the same: a launcher binds a
/// rank to a core, to a socket, or not at all. At least 1.
int share_of_cores(Communicator& ranks);

}  // namespace fencil
