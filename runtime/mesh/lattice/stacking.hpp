// Stacks patches into the one array that lattice.hpp describes.
#pragma once

#include <vector>

#include "runtime/mesh/lattice/lattice.hpp"
#include "runtime/mesh/lattice/patch.hpp"

namespace fencil::lattice {

/// Returns the lattice, or the reason for none: the patches miss most of the mesh, or holes would
/// double the storage. Patches that fill their boxes badly are cut into narrower strips, which then
/// count as patches.
Discovery stack_patches(const Mesh& mesh, const LookupTable& lookup,
                        const std::vector<Patch>& patches);

/// The pitch for rows of so many points.
int64_t padded_pitch(int64_t columns);

}  // namespace fencil::lattice
