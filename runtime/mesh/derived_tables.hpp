// Derives icon4py's connectivities, in its slot order, for cells with any number of sides.
#pragma once

#include <string>

#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// Derives a table such as E2C2V. Throws Error if `connectivity` is not one of icon4py's.
Table derive_table(const Mesh& mesh, const std::string& connectivity);

}  // namespace fencil
