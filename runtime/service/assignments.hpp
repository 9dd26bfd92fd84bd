// Lists of "name=value", as the command line and the C interface have them.
#pragma once

#include "runtime/run/fencil.hpp"

namespace fencil {

/// Pairs of a name and a value, in the order given. A component `p.0` is spelled `p[0]`.
using Assignments = std::vector<std::pair<std::string, std::string>>;

/// Splits "name=value" words. `words` ends with null, or is null. Throws std::invalid_argument for
/// a malformed word, with `form` to show what was expected.
Assignments parse_assignments(const char* const* words, const char* form);

/// Returns the number in `digits`, or nothing unless it is a whole number, 0 or more.
std::optional<int64_t> parse_count(std::string_view digits);

/// Respells `p.0` as `p[0]`, except in the name of a derivative's parameter.
std::string with_brackets(const std::string& name);

}  // namespace fencil
