// Makes the six base tables whole and consistent, so that nothing after this checks an index.
#pragma once

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Derives the tables and counts that `parts` lacks, and checks all of them against each other.
/// An Error names the mesh, the table and the element. A table that the given ones leave uncertain
/// is entered in `parts.unusable`. Without C2V, or tables that imply it, others may stay absent.
void complete_base_tables(MeshParts& parts);

/// Marks as missing the neighbors at the end of a row that repeat an earlier one.
void drop_repeated_neighbors(Table& table);

/// A table with every neighbor missing. Throws Error if it would not fit in memory.
Table empty_table(int64_t rows, int64_t width);

}  // namespace fencil
