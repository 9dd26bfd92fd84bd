// Lists of "name=value", as the command line and the C interface have them.
#pragma once

#include "runtime/fencil.hpp"

namespace fencil {

/// In the order given. A component `p.0` is spelled `p[0]`.
using Assignments = std::vector<std::pair<std::string, std::string>>;

/// `words` ends with null, or is null. `form` shows what was expected. Throws
/// std::invalid_argument.
Assignments parse_assignments(const char* const* words, const char* form);

/// Nothing unless `digits` is a whole number, 0 or more.
std::optional<int64_t> parse_count(std::string_view digits);

/// `p.0` as `p[0]`.
std::string with_brackets(const std::string& name);

/// A parameter, or a component of one. Throws Error if there is none of that name.
const Parameter& find_parameter(const Program& program, const std::string& name);

}  // namespace fencil
