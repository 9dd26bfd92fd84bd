// The connectivities that a program may use without declaring them.
#pragma once

#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// Returns the locations from and to which a standard connectivity leads, or nothing if `name` is
/// not standard. Every mesh offers the standard connectivities.
std::optional<std::pair<std::string, std::string>> standard_connectivity(std::string_view name);
std::vector<std::string> standard_connectivity_names();
/// Returns advice such as "C2V leads from Cell to Vertex", or an empty string if no connectivity
/// leads from `from` to `to`.
std::string suggest_connectivity(const Module& module, std::string_view from, std::string_view to);

}  // namespace fencil::elaboration
