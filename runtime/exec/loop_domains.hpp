// Divides a piece among loops: the lattice and the seams, and on ranks the interior and the border
// of each.
#pragma once

#include "runtime/exec/execution.hpp"

namespace fencil {

struct LoopDomains {
  struct Entry {
    const CompiledNest* nest = nullptr;
    /// Not empty.
    LoopDomain domain;
    bool reads_ghosts = false;
  };

  std::vector<Entry> entries;
  /// Of the piece's location, if it has one: the elements that this rank computes, and those of
  /// them that colorized kernels do.
  int64_t elements = 0;
  int64_t on_lattice = 0;
};

LoopDomains find_loop_domains(Execution& execution, const Segment& segment, const Piece& piece);

}  // namespace fencil
