// Derives icon4py's connectivities, in its slot order, for cells with any number of sides.
#pragma once

#include <string>

#include "runtime/mesh/mesh.hpp"

namespace fencil {

/// Derives a table such as E2C2V. Throws Error if `connectivity` is not one of icon4py's.
Table derive_table(const Mesh& mesh, const std::string& connectivity);

/// Returns the rows of a connectivity at some elements. That of a negative number has no neighbors.
using RowsAt = std::function<Table(const std::string& connectivity, std::span<const int32_t>)>;

/// Some rows of any standard connectivity, from a source of the base tables, C2E2C and V2E2V.
Table derived_rows(const RowsAt& stored, const std::string& connectivity,
                   std::span<const int32_t> elements);

class Generator;
/// The same for a generated mesh.
Table generated_rows(const Generator& generator, const std::string& connectivity,
                     std::span<const int32_t> elements);

}  // namespace fencil
