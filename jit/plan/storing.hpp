// Gives parts of expressions statements of their own, which store them in temporaries.
//
// A stage of a nest is computed tile by tile, so it serves only one segment, and only reads at
// constant offsets. A stored value serves any read. A value is stored for one of these reasons:
//
//   mesh_cuts.hpp      it lies so many neighbors deep that halos and seams would cost more
//   stored_values.hpp  it would be computed several times: by several segments or statements, or
//                      behind offsets that are only known at run time
//
// No bit of a result changes. The temporaries are divided among ranks, colorized and run in
// wavefronts like those of the user.
#pragma once

#include "frontend/ir/program.hpp"

namespace fencil {

/// All costs count additions. They must be the same on all ranks.
struct StoringOptions {
  /// The number of elements of a location.
  std::function<int64_t(AxisId)> count_of;
  /// Writing one value to a field and reading it back. With 0, all is stored that can be.
  double trip = 0;
  /// Reading a value at a neighbor.
  int neighbor = 1;
  /// Starting one more statement.
  double statement = 0;
  /// The share by which the work on a mesh grows with each move through a table that lies between
  /// the work and its statement, because tiles overlap.
  double halo_per_hop = 0;
  /// The share by which all work of a statement grows with each move of its longest chain, because
  /// the seams widen.
  double seam_per_hop = 0;
  /// An expression with no longer chain of moves than this stays in one piece.
  int uncut_depth = 1;
  /// Whether a read through a table fetches each lane of a vector by itself. That takes several
  /// times as long in a kernel that goes through all levels for a few elements, as a scan does.
  bool gathers_lanes = false;
  /// Whether two fields share memory, so that a write to one may change the other.
  bool has_aliases = false;

  /// What one node costs at one point, without its operands.
  int cost_at_point(Expr e) const;
};

/// The program has no reductions over neighbors.
Program store_values(Program program, const StoringOptions& options);

}  // namespace fencil
