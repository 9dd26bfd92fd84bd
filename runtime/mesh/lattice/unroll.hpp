// Unrolls a surface into the plane, face by face. The surface tears where it is not flat, and a
// face that cannot join a patch starts the next one.
#pragma once

#include <vector>

#include "runtime/mesh/lattice/patch.hpp"

namespace fencil::lattice {

/// Returns the patches, each in its best frame. Scraps too small to hold a stencil are left out.
std::vector<Patch> unroll(const Mesh& mesh, const Surface& surface, const Tiling& tiling);

}  // namespace fencil::lattice
