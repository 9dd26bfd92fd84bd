// From the command line to a fencil on its mesh.
#pragma once

#include "runtime/cli/options.hpp"
#include "runtime/fencil.hpp"

namespace fencil::cli {

/// NAME=VALUE pairs in the order given. A component `p.0` is spelled `p[0]`.
using Assignments = std::vector<std::pair<std::string, std::string>>;

Assignments parse_assignments(const std::vector<std::string>& words, const char* form);

std::optional<LookupTable> read_lookup_table(const std::string& path);

/// Takes the tables of connectivities out of `values`.
Fencil load_fencil(const Options& options, syntax::File file, Assignments& values);

/// A parameter, or a component of one. Throws Error if there is none of that name.
const Parameter& find_parameter(const Program& program, const std::string& name);

}  // namespace fencil::cli
