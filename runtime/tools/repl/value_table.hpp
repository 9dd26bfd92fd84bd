// Prints the values of a column or of a slice.
#pragma once

#include "runtime/data/field.hpp"

namespace fencil::session {

/// For some axes, the indices to show.
using Slices = std::map<std::string, Run>;

/// Adds a word such as "K=3" or "K=0..5". Returns false for a word of any other form.
bool add_slice(std::string_view word, Slices& slices);

/// A row for each index of the first axis that has several, and a column for each of the second.
/// The middle of a long axis is left out, unless `slices` has that axis. Throws Error.
std::string table_of(const std::string& name, const Field& field, const Slices& slices);

}  // namespace fencil::session
