// Does ahead of a run what needs the whole mesh, so that each rank can read only its slice.
#pragma once

#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// Writes the file of slices beside the mesh's file.
void prepare_mesh(const Mesh& mesh);

}  // namespace fencil
