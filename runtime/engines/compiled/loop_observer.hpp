// Lets a tool see the loops that the compiled engine has set up.
#pragma once

#include "runtime/engines/compiled/with_loop.hpp"
#include "runtime/run/resolved_sets.hpp"

namespace fencil {

struct PreparedStatement {
  const Statement& statement;
  /// The sets that this rank computes.
  std::span<const ResolvedSet> resolved_sets;
  std::vector<const WithLoop*> loops;
  /// What is copied before it runs.
  const std::map<FieldId, Box>& hazards;
  /// Mesh elements, and those that colorized kernels compute.
  int64_t elements;
  int64_t colorized;
};

class LoopObserver {
 public:
  virtual ~LoopObserver() = default;
  /// The loops last until the next call for the same statement.
  virtual void note_loops(const PreparedStatement& prepared) = 0;
};

}  // namespace fencil
