// How fast this machine can go.
#pragma once

#include "runtime/tools/profile/profile.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

/// Measures bandwidth and arithmetic speed, by timing simple fencils on fields far larger than the
/// caches and on fields that fit them. It takes some tenths of a second. A limit is 0 if there is
/// no memory to measure it.
Limits measure_limits(const std::shared_ptr<Scheduler>& scheduler);

}  // namespace fencil
