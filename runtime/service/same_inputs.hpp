// Refuses ranks that were given different things. Each rank reads its own part of an input and the
// first writes the outputs, so they would otherwise mix their data and lose results.
//
// All these functions are collective, do nothing if `ranks` is null, and throw RankFailure on a
// difference.
#pragma once

#include "runtime/service/assignments.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

/// Compares a text, which is empty on a rank that was given none. `what` ends the sentence "the
/// ranks do not have the same".
void require_same_text(Communicator* ranks, const std::string& what, const std::string& text);

/// The ranks' files may have any names, but must have the same bytes. Throws Error for a file that
/// cannot be read.
void require_same_file(Communicator* ranks, const std::string& what, const std::string& path);

/// Compares each parameter's number, expression or file in `values`, and each extent in `sizes`.
void require_same_values(Communicator* ranks, Assignments values, Assignments sizes);

/// Each file must have the same name on all ranks, or names that lead to the same place.
void require_same_outputs(Communicator* ranks, Assignments files);

}  // namespace fencil
