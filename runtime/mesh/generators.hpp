// Generated meshes of triangles, in ICON's conventions.
#pragma once

#include <string>
#include <string_view>

#include "runtime/mesh/generator.hpp"

namespace fencil {

/// Whether `text` starts like a spec; it may still be malformed.
bool is_mesh_spec(std::string_view text);

/// Describes "icosahedral:RnBk" or "torus:NxM", whose tables are made only by `load`. Throws Error
/// if the spec is malformed or too large.
MeshParts generate_mesh(const std::string& spec);

/// The two generators behind generate_mesh(), which has already checked the sizes.
std::shared_ptr<const Generator> icosahedral_generator(int root, int bisections);
std::shared_ptr<const Generator> torus_generator(int columns, int rows);

}  // namespace fencil
