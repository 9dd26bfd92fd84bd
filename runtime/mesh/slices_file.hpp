// The file of slices, which lies beside a mesh file and lets any number of ranks each read their
// own part. It holds all that takes a pass over the whole mesh: the tables once they are completed
// and checked, the lattice or Scotch's parts, and the coordinates for outputs. docs/distributed.md
// has its format.
#pragma once

#include "runtime/mesh/atlas.hpp"

namespace fencil {

/// "grid.nc.slices", or "grid.nc.name.slices" for one of a file's UGRID meshes.
std::string slices_path_of(const std::string& mesh_source);

/// Writes the file for a whole mesh that came from a file. `disagreements` are those of MeshParts.
void write_slices_file(const Mesh& mesh, const Atlas& atlas,
                       const std::map<std::string, std::string>& disagreements);

/// Returns the mesh without its tables, or nothing unless every reader has a file of slices. Throws
/// Error if that file is damaged, or was made from another mesh. Collective.
std::optional<MeshParts> open_slices_file(const std::string& mesh_source, const Readers& readers);

}  // namespace fencil
