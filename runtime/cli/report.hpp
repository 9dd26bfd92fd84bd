// What `fencil run` prints at the end.
#pragma once

#include "runtime/call.hpp"

namespace fencil::cli {

struct Timings {
  double compile_ms = 0;
  std::vector<double> step_ms;
  int threads = 1;
};

/// Collective. The first rank prints, with its own timings and the counts of all.
void print_report(const Fencil& fencil, const std::vector<Field>& arguments, const Call& call,
                  Timings timings, bool json);

}  // namespace fencil::cli
