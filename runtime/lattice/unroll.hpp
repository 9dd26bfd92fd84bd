// Unrolls a surface into the plane, face by face. Where it is not flat it tears, and what cannot
// join a patch starts the next.
#pragma once

#include <vector>

#include "runtime/lattice/patch.hpp"

namespace fencil::lattice {

/// Each patch is in its best frame. Scraps too small to hold a stencil are left out.
std::vector<Patch> unroll(const Mesh& mesh, const Surface& surface, const Tiling& tiling);

}  // namespace fencil::lattice
