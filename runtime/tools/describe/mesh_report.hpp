// Describes a mesh and its lattice, and writes them to files.
#pragma once

#include "runtime/service/mesh_state.hpp"

namespace fencil {

std::string describe(MeshState& mesh);

/// Writes the mesh as a grid file, and its lattice as a lookup table. Either path may be null. If
/// `renumbers`, the grid's elements are numbered along the lattice.
void save_mesh(MeshState& mesh, const char* grid_path, const char* lattice_path, bool renumbers);

/// The mesh's name and its counts, on one line.
std::string headline_of(const Mesh& mesh);

}  // namespace fencil
