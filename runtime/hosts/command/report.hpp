// What `fencil run` prints at the end.
#pragma once

#include <fencil/fencil.hpp>

namespace fencil::cli {

/// Collective. The first rank prints, with its own times and the counts of all.
void print_report(const Runtime& runtime, const Call& call, double parse_ms,
                  std::vector<double> step_ms, bool json);

}  // namespace fencil::cli
