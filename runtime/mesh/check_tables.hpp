// Checks of a mesh's tables. Each throws an Error that names the mesh, the table and the element.
#pragma once

#include <string>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// Names a table in messages: "C2E", or "C2E (`edge_of_cell`)" if it came from a file.
std::string label_of(const MeshParts& parts, const std::string& connectivity);

/// Throws an Error that reads "<mesh>: <table> of <element> <complaint>".
[[noreturn]] void fail_at(const MeshParts& parts, const std::string& connectivity, int64_t element,
                          const std::string& complaint);

/// Checks one table alone: its number of rows, the range of its entries, that no row repeats a
/// neighbor, and that each element has a possible number of neighbors.
void check_table(const MeshParts& parts, const BaseConnectivity& connectivity);

/// Checks that each table agrees with its inverse, and that the edges of a cell are its sides.
/// Absent tables are skipped.
void check_agreement(const MeshParts& parts);

}  // namespace fencil
