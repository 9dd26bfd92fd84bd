// Finds the fastest plan for a call by trying some, and remembers it in the cache on disk.
//
// A plan never changes results, so this is safe whatever the timings say.
#pragma once

#include "runtime/service/executable.hpp"

namespace fencil {

/// Searches unless the cache has an answer. The arguments are not changed.
Tuning autotune(const Fencil& fencil, const std::vector<Field>& arguments,
                const std::shared_ptr<Scheduler>& scheduler, const CallOptions& options);

}  // namespace fencil
