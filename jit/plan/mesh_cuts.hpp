// Chooses where a deep expression on a mesh is cut into several statements.
//
// The depth of a value is the most moves through tables on any way from the statement to the value.
// The cuts divide the depths into bands, each of which becomes a statement. A wide band has wide
// halos and seams, and each cut sends the values that cross it through memory.
#pragma once

#include <unordered_set>

#include "jit/plan/storing.hpp"

namespace fencil {

/// The values of `roots` that should be stored. A stored value is computed on the whole mesh, while
/// the roots are needed on the part `share` of it.
std::unordered_set<Expr> cut_mesh_expression(const Module& module, std::span<const Expr> roots,
                                             double share, const StoringOptions& options);

}  // namespace fencil
