// Divides a mesh among the ranks, and gives this rank its storage order.
//
// All ranks start from one order in which each slice is contiguous: the lattice's, cut between
// rows, or else that of Scotch's parts. A field takes memory only where it is written, page by
// page, and the ghosts beyond a seam are a column of another patch, one on each page. So each rank
// moves the elements that are near it on the mesh, but far in storage, to the end of its order.
#pragma once

#include "runtime/data/distribution.hpp"
#include "runtime/data/slice_and_ghosts.hpp"
#include "runtime/mesh/lattice/lattice_table.hpp"

namespace fencil {

struct MeshSlices {
  /// The owners and this rank's storage order, by Location. A numbering has the same size on all
  /// ranks, so they can share code.
  std::array<Owners, 3> owners;
  std::array<Numbering, 3> numberings;
  /// The rows of the lattice that this rank owns, if there is a lattice.
  Run rows;
};

/// Collective. `lattice` may be null.
MeshSlices slice_mesh(const Mesh& mesh, const Lattice* lattice, Communicator& ranks);

/// Renumbers a table from the lattice's positions to this rank's.
void move_ghosts(LatticeTable& table, const Lattice& lattice, const MeshSlices& slices,
                 Location from, Location to);

}  // namespace fencil
