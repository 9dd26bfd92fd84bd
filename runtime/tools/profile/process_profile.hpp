// Handles $FENCIL_PROFILE, which profiles a host without any change to the host.
#pragma once

#include "runtime/tools/profile/profiler.hpp"

namespace fencil {

/// Returns the process's profiler, or null unless $FENCIL_PROFILE names files. The reports are
/// written when the process exits. Throws Error at once if a file is not writable.
std::shared_ptr<Profiler> profiler_of_process();

}  // namespace fencil
