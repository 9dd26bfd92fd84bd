// The connectivities that a program may use without declaring them.
#pragma once

#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// Returns the locations from and to which a standard connectivity leads, or nothing if `name` is
/// not standard. Every mesh offers the standard connectivities.
std::optional<std::pair<std::string, std::string>> standard_connectivity(std::string_view name);
std::vector<std::string> standard_connectivity_names();

/// `C2E_transposed` leads from each edge to the cells whose row of `C2E` has it.
inline constexpr std::string_view kTransposed = "_transposed";
/// A table has no transpose if that would have more slots than this, or if it has more itself.
inline constexpr int kWidestTranspose = 64;

/// Two standard connectivities whose slots correspond: a slot of `neighbors` holds the element
/// across the edge in that slot of `edges`. A mesh's tables need not obey this.
struct SlotPair {
  const char* neighbors;
  const char* edges;
  /// The connectivity from a neighbor to its edges.
  const char* sides;
  /// The connectivity to the elements from which the edges are crossed, or null for the start
  /// itself.
  const char* via;
};
/// Returns the pair that has this connectivity as its `neighbors`, or null.
const SlotPair* slot_pair(std::string_view neighbors);

/// Returns advice such as "C2V leads from Cell to Vertex", or an empty string if no connectivity
/// leads from `from` to `to`.
std::string suggest_connectivity(const Module& module, std::string_view from, std::string_view to);

}  // namespace fencil::elaboration
