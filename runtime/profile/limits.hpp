// How fast this machine can go.
#pragma once

#include "runtime/profile/profile.hpp"
#include "scheduler/scheduler.hpp"

namespace fencil {

/// Times simple fencils: on fields far larger than the caches, and on one that fits them. It takes
/// some tenths of a second. A limit for which there is no memory is 0.
Limits measure_limits(const std::shared_ptr<Scheduler>& scheduler);

}  // namespace fencil
