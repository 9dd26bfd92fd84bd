// Decides which of a file's tables to believe when they do not all agree.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Like complete_base_tables(), but a table that is wrong, or may be the wrong one of two, only
/// becomes unusable. `parts.unusable` starts with the tables that could not be read. Throws Error
/// if no table is sound.
void complete_sound_tables(MeshParts& parts);

}  // namespace fencil
