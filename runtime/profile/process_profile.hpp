// $FENCIL_PROFILE, which profiles a host that knows nothing of it.
#pragma once

#include "runtime/profile/profiler.hpp"

namespace fencil {

/// Null unless that variable names files. They are written when the process exits. Throws Error if
/// they could not be.
std::shared_ptr<Profiler> profiler_of_process();

}  // namespace fencil
