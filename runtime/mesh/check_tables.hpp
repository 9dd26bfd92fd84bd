// Checks of a mesh's tables. Each throws an Error that names the mesh, the table and the element.
#pragma once

#include <string>

#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// "C2E", or "C2E (`edge_of_cell`)" if it came from a file.
std::string label_of(const MeshParts& parts, const std::string& connectivity);

/// Reports "<mesh>: <table> of <element> <complaint>".
[[noreturn]] void fail_at(const MeshParts& parts, const std::string& connectivity, int64_t element,
                          const std::string& complaint);

/// One table alone: its rows, its range, no neighbor twice, and as many as such an element has.
void check_table(const MeshParts& parts, const BaseConnectivity& connectivity);

/// The tables that are there: each agrees with its inverse, and the edges of a cell are its sides.
void check_agreement(const MeshParts& parts);

}  // namespace fencil
