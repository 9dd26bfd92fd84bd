// A schedule as text for people, as `fencil ir --after plan` shows it after the stage graphs.
#pragma once

#include "runtime/engines/compiled/compiler.hpp"
#include "runtime/engines/compiled/schedule.hpp"

namespace fencil {

/// `compilation` is the one that the schedule was made for, and supplies the names.
std::string print(const Compilation& compilation, const ProgramSchedule& schedule);

}  // namespace fencil
