// Follows a statement's moves from the indices that a rank computes to those that it reads.
#pragma once

#include "runtime/engines/ranks/known_sets.hpp"
#include "runtime/engines/ranks/local_work.hpp"

namespace fencil {

/// A value, and the indices at which this rank computes it.
struct Demand {
  /// An expression whose calls have been inlined.
  Expr value = nullptr;
  IndicesByAxis by_axis;
};

/// Returns, for each distributed field, every element that may go into a demanded value. The result
/// is exact for shifts, neighbors and indices that are computed from other indices. Both branches
/// of an `if` count, and an index that comes from a field may be anywhere along its axis.
///
/// Of a field that is divided along its location alone, this rank's own elements are left out.
std::map<FieldId, Region> find_needs(Environment& environment, std::span<const Demand> demands,
                                     KnownSets& sets);

}  // namespace fencil
