// Lets a rank read single elements of a mesh, as in `p[Cell = n]`, although it has only a slice.
//
// The fields that such a read needs are first fetched from the owners into small temporaries, and
// the statement then reads those.
#pragma once

#include "frontend/ir/program.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil {

/// Whether the statement picks elements of the `divided` locations, and all of them can be fetched.
/// The number of an element must not vary along such a location, and the value that is picked must
/// not read its neighbors. `inliner` is a call_inliner().
bool can_fetch(const Module& module, const Statement& statement, AxisSet divided,
               Rewriter& inliner);

/// Rewrites the statements of which can_fetch() holds. If `is_checked`, a number that no element
/// has is still a read outside the mesh, which the interpreter can report.
Program fetch_elements(Program program, AxisSet divided, bool is_checked);

}  // namespace fencil
