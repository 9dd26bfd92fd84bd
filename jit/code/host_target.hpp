// Finds out what CPU this process runs on. This is the one place that gives a CPU its traits.
#pragma once

#include "jit/emit/target.hpp"

namespace fencil {

/// This machine's CPU, as if it had no vectors wider than `max_vector_bits` (128, 256 or 512),
/// or than the environment variable FENCIL_CPU names. Throws Error if the CPU lacks what that
/// names.
Target host_target(int max_vector_bits = 512);

}  // namespace fencil
