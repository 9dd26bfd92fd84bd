// Turns an unrolled patch, and folds a periodic one, so that it fills a rectangle as well as it
// can.
#pragma once

#include <vector>

#include "runtime/mesh/lattice/patch.hpp"

namespace fencil::lattice {

/// The offsets after which a patch repeats. They are all sums of multiples of two periods, which
/// are kept in Hermite normal form.
struct Periods {
  /// Zero, or the period that advances by the fewest rows.
  Offset down;
  /// Zero, or the shortest period within a row.
  int64_t along = 0;

  void add(Offset period);
};

/// Moves the patch's sites by a symmetry and by multiples of `periods`, chosen for the least
/// storage and the shortest seams. A tie goes to the frame that keeps the rows of the file's
/// numbering.
void choose_frame(Patch& patch, const std::vector<Symmetry>& symmetries, const Periods& periods);

}  // namespace fencil::lattice
