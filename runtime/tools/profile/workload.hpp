// What a prepared statement has to do, and how that is planned, in numbers and in words.
#pragma once

#include "runtime/engines/compiled/loop_observer.hpp"

namespace fencil {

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

/// Sentences: what is fused, buffered, stored or not colorized, why, and what would change it.
std::vector<std::string> explain(Environment& environment, const Compilation& compilation,
                                 const PreparedStatement& prepared);

/// What the user calls the values at these spans.
std::string label_of(const Module& module, std::span<const Span> values);

/// Whether the statement needs only a level or two of contiguous columns, so that each value costs
/// a cache line.
bool wastes_lines(Environment& environment, const PreparedStatement& prepared);

}  // namespace fencil
