// Limits the work of parsing. Clang runs in the host's process, and bounds neither its own time nor
// its stack.
#pragma once

#include <clang/Frontend/CompilerInstance.h>

#include "frontend/cpp/reader.hpp"

namespace fencil::cpp {

/// Parses the main file, and hands it to the compiler's consumer. If the source takes too many
/// tokens, templates or levels of nesting, parsing is abandoned, and the compiler's diagnostics get
/// an error.
void parse_within_budget(clang::CompilerInstance& compiler, MakeRoom make_room);

}  // namespace fencil::cpp
