// Refuses a size before it is allocated: where memory is overcommitted, an allocation succeeds and
// the process is killed later.
#pragma once

#include <string_view>

namespace fencil {

/// Throws Error if `bytes` is more than the machine, the control group or the resource limits
/// allow this process in all. `what` is the subject of the message.
void require_memory(double bytes, std::string_view what);

}  // namespace fencil
