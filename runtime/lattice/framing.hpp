// Turns an unrolled patch, and folds a periodic one, so that it fills a rectangle as well as it
// can.
#pragma once

#include <vector>

#include "runtime/lattice/patch.hpp"

namespace fencil::lattice {

/// The offsets after which a patch repeats: all sums of multiples of two, in Hermite normal form.
struct Periods {
  /// Zero, or the period that advances by the fewest rows.
  Offset down;
  /// Zero, or the shortest period within a row.
  int64_t along = 0;

  void add(Offset period);
};

/// Moves the patch's sites by the symmetry, and the multiples of `periods`, that take the least
/// storage and the shortest seams. Among equals it keeps the rows of the file's numbering.
void choose_frame(Patch& patch, const std::vector<Symmetry>& symmetries, const Periods& periods);

}  // namespace fencil::lattice
