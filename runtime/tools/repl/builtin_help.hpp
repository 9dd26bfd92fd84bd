// What `:help` says about each builtin.
#pragma once

#include <optional>
#include <string>

namespace fencil::session {

/// An example and what it means, or nothing if there is no builtin of that name.
std::optional<std::string> help_on_builtin(const std::string& name);

}  // namespace fencil::session
