// The connectivities that a program may use without declaring them.
#pragma once

#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil::elaboration {

/// The two locations of a connectivity that every mesh offers.
std::optional<std::pair<std::string, std::string>> standard_connectivity(std::string_view name);
std::vector<std::string> standard_connectivity_names();
/// "C2V leads from Cell to Vertex", or nothing if no connectivity does.
std::string suggest_connectivity(const Module& module, std::string_view from, std::string_view to);

}  // namespace fencil::elaboration
