// Makes the six base tables whole and consistent, so that later code need not check an index.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Derives the tables and counts that `parts` lacks, and checks them all against each other. An
/// Error names the mesh, the table and the element. A table that cannot be derived with certainty
/// is entered in `parts.unusable`. If C2V is neither given nor implied, others may stay absent too.
void complete_base_tables(MeshParts& parts);

/// Marks as missing the neighbors at the end of a row that repeat an earlier one.
void drop_repeated_neighbors(Table& table);

/// A table with every neighbor missing. Throws Error if it would not fit in memory.
Table empty_table(int64_t rows, int64_t width);

}  // namespace fencil
