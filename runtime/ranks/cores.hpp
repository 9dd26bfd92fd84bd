// How many threads a rank should start.
#pragma once

#include "scheduler/communicator.hpp"

namespace fencil {

/// Collective. The cores that this rank may use, divided by the ranks that may use the same: a
/// launcher binds a rank to a core, to a socket, or not at all. At least 1.
int share_of_cores(Communicator& ranks);

}  // namespace fencil
