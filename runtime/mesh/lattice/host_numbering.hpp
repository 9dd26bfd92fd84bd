// Numbers a mesh's elements along its lattice, so that a host's arrays can be colorized in place.
//
// A host's array has no holes. So the lattice is cut into strips of one width, and those of their
// rows that have all their elements follow each other, color by color. They begin where a row
// would begin if all earlier elements were rows too. host_lattice.hpp finds such a numbering again.
#pragma once

#include "runtime/mesh/lattice/lattice.hpp"
#include "runtime/mesh/mesh_parts.hpp"

namespace fencil {

/// The numbers from `first` up to `stop`.
struct NumberRange {
  int64_t first = 0;
  int64_t stop = 0;
};

/// Returns, for each new number, the element's old one. Only the elements in `movable` change their
/// numbers, and they stay in that range. The result is absent if they make no whole row.
std::optional<PerLocation<std::vector<int32_t>>> number_along(
    const Lattice& lattice, const PerLocation<NumberRange>& movable);

}  // namespace fencil
