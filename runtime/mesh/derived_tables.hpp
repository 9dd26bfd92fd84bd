// icon4py's connectivities, in its slot order, for cells with any number of sides.
#pragma once

#include <string>

#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// Throws Error if `connectivity` is none of them.
Table derive_table(const Mesh& mesh, const std::string& connectivity);

}  // namespace fencil
