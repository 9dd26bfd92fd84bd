// Divides a resolved set of a segment among loops. On a mesh, one loop takes the lattice and
// another takes the seams. On ranks, each is divided again into an interior and a border that reads
// ghosts.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"

namespace fencil {

struct LoopDomains {
  struct Entry {
    /// Never empty.
    LoopDomain domain;
    bool reads_ghosts = false;
  };

  std::vector<Entry> entries;
  /// How many elements of the resolved set's location this rank computes, or 0 if there is no
  /// location.
  int64_t elements = 0;
  /// How many of these elements colorized kernels compute.
  int64_t on_lattice = 0;
};

LoopDomains find_loop_domains(SchedulingContext& context, const Segment& segment,
                              const ResolvedSet& resolved);

}  // namespace fencil
