// Finds a lattice in the numbering that a host has given its elements, so that its arrays can be
// colorized where they lie. Points are numbered row by row, and the consecutive elements are
// those of one point, those of one color, or those of one color in one row.
#pragma once

#include "runtime/mesh/lattice/lattice.hpp"

namespace fencil {

struct HostTable {
  const Table* table = nullptr;
  Location from = Location::Cell;
  Location to = Location::Cell;
};

/// Returns a lattice if many rows of each table have the same offsets as the others of their color.
/// `counts` has the elements of each Location, or 0 for one to leave out. The tables must fit them.
/// The rows are sought among the first `leading` elements of each.
std::optional<Lattice> find_host_lattice(const std::vector<HostTable>& tables,
                                         const std::array<int64_t, 3>& counts,
                                         const std::array<int64_t, 3>& leading);

}  // namespace fencil
