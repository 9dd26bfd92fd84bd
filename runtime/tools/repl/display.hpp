// Values as a person wants to read them.
#pragma once

#include "runtime/tools/repl/jobs.hpp"

namespace fencil::session {

/// A scalar's value, or a field's type, its least, mean and largest value, and its NaNs.
std::string summary_of(const Field& field);

/// A line for each output, with its name in bold if there is `color`.
std::string results_of(const Job& job, bool color);

/// How the outputs of one job differ from those of the same job on other memory.
std::string differences(const Job& compiled, const Job& interpreted);

}  // namespace fencil::session
