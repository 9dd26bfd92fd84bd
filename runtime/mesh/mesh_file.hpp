// Readers of ICON, MPAS and UGRID files. They keep the file's numbering, slot order and widths.
#pragma once

#include <filesystem>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Reads a mesh, whose format it tells from the variables. `topology`, unless empty, names one of
/// the file's UGRID meshes. The tables are complete; coordinates are read when first needed.
MeshParts read_mesh_file(const std::filesystem::path& path, const std::string& topology);

}  // namespace fencil
