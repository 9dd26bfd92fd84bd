// Cuts a closed surface into parallelograms whose corners are its defects, the nodes of a degree
// that the lattice lacks: the ten diamonds of an icosahedral grid, the six panels of a cubed
// sphere.
#pragma once

#include <vector>

#include "runtime/mesh/lattice/patch.hpp"

namespace fencil::lattice {

/// Returns the parallelograms, or none if there is no such cut. It prefers a cut that leaves no
/// holes, and then the frames whose slot orders agree best from one parallelogram to the next.
std::vector<Patch> cut_diamonds(const Mesh& mesh, const Surface& surface, const Tiling& tiling);

}  // namespace fencil::lattice
