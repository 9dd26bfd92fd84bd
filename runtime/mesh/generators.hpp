// Generated meshes of triangles, in ICON's conventions.
#pragma once

#include <string>
#include <string_view>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Whether `text` starts like a spec; it may still be malformed.
bool is_mesh_spec(std::string_view text);

/// Generates "icosahedral:RnBk" or "torus:NxM". Throws Error if the spec is malformed or too large.
MeshParts generate_mesh(const std::string& spec);

/// The two generators behind generate_mesh(), which has already checked the sizes.
MeshParts icosahedral_mesh(int root, int bisections);
MeshParts torus_mesh(int columns, int rows);

}  // namespace fencil
