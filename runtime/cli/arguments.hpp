// Gives every parameter of a fencil its field, from the command line.
#pragma once

#include "runtime/cli/loading.hpp"
#include "scheduler/scheduler.hpp"

namespace fencil::cli {

/// With `placeholders`, what has no value is zeros and an axis with no size gets one, for a call
/// that is compiled and never run.
std::vector<Field> make_arguments(const Fencil& fencil, const Assignments& values,
                                  const Options& options,
                                  const std::shared_ptr<Scheduler>& scheduler, bool placeholders);

}  // namespace fencil::cli
