// Names the machine code that nests would become, without making any of it.
#pragma once

#include "jit/plan.hpp"
#include "jit/target.hpp"

namespace fencil {

/// Equal only if the objects are interchangeable. It covers all of a nest that code is made from,
/// the CPU, and the build of fencil.
std::string fingerprint(const Module& module, std::span<const Nest* const> nests,
                        const Target& target);

/// The linker's identifier of this build, or nothing. Without one, code must not be kept on disk.
const std::string& build_identity();

}  // namespace fencil
