// Divides a mesh that has no lattice into compact parts, with Scotch.
#pragma once

#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// Returns the part of each cell. Parts have nearly the same number of cells, and short borders.
std::vector<int32_t> partition_cells(const Mesh& mesh, int parts);

}  // namespace fencil
