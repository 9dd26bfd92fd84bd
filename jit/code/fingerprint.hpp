// Names the machine code that nests would become, without making any of it.
#pragma once

#include "jit/emit/target.hpp"
#include "jit/plan/plan.hpp"

namespace fencil {

/// Two fingerprints are equal only if their objects are interchangeable. A fingerprint covers every
/// part of the nests that code is made from, the CPU and its traits, and the build of fencil.
std::string fingerprint(const Module& module, std::span<const Nest* const> nests,
                        const Target& target);

/// The linker's identifier of this build, which may be empty. Without an identifier, code must not
/// be kept on disk.
const std::string& build_identity();

}  // namespace fencil
