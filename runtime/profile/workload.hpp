// What a prepared statement has to do, and how that is planned, in numbers and in words.
#pragma once

#include "runtime/exec/compiler.hpp"
#include "runtime/exec/pieces.hpp"

namespace fencil {

struct PreparedStatement {
  const Statement& statement;
  /// This rank's.
  std::span<const Piece> pieces;
  std::vector<const WithLoop*> loops;
  /// What is copied before it runs.
  const std::map<FieldId, Box>& hazards;
  /// Mesh elements, and those that colorized kernels compute.
  int64_t elements;
  int64_t colorized;
};

struct KernelWork {
  /// Each field that the statement reads or writes counts once, for the first kernel that does.
  double bytes = 0;
  double flops = 0;
  /// Those of them that take many cycles.
  double costly = 0;
};

/// By loop and kernel, for one run.
std::vector<std::vector<KernelWork>> work_of(Environment& environment,
                                             const PreparedStatement& prepared);

/// A reason why nothing is colorized, for a mesh in which discovery has failed so.
std::string lacks_lattice(const std::string& failure);

/// Sentences: what is fused, buffered, stored or not colorized, why, and what would change it.
std::vector<std::string> explain(Environment& environment, const Compilation& compilation,
                                 const PreparedStatement& prepared, const Wording& wording);

}  // namespace fencil
