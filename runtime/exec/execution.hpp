// Runs an assignment or a fold with compiled kernels.
#pragma once

#include "runtime/exec/compiler.hpp"
#include "runtime/exec/sequence.hpp"

namespace fencil {

struct Counters {
  /// Mesh elements that were assigned, and those of them that colorized kernels computed.
  int64_t assigned = 0;
  int64_t colorized = 0;
  /// Elements that were copied because a statement overwrites what it reads.
  int64_t copied = 0;
};

/// What the statements of one call share.
struct Execution {
  Environment& environment;
  const Compilation& compilation;
  Scheduler& scheduler;
  int64_t cache_bytes = 0;
  Workspace workspace{scheduler.workers()};
  Coverage coverage{environment};
  Counters counters;
};

std::unique_ptr<Step> compiled_step(Execution& execution, const Statement& statement);

}  // namespace fencil
