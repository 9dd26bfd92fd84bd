// Values that are given as expressions. Each is compiled as a fencil of its own.
#pragma once

#include "runtime/cli/loading.hpp"
#include "scheduler/scheduler.hpp"

namespace fencil::cli {

/// Assigns `text` to the fields of `target`. It may use the file's functions, the mesh's variables,
/// and the parameters whose fields `ready` marks.
void assign_expression(const Fencil& fencil, const Parameter& target, const std::string& text,
                       const std::vector<Field>& arguments, const std::vector<bool>& ready,
                       const std::shared_ptr<Scheduler>& scheduler, const Options& options);

bool is_mesh_variable(const Fencil& fencil, const std::string& name);

}  // namespace fencil::cli
