// Counts the slot orders that a mesh's base tables have when some faces lie on the lattice in a
// given way. Patches whose counts agree need few selects between lattice neighbors in a kernel.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/mesh/lattice/tiling.hpp"

namespace fencil::lattice {

struct SlotCensus {
  /// Sorted pairs of a hash and its frequency. An element's hash covers the table, the element's
  /// color, and its moves in slot order.
  std::vector<std::pair<uint64_t, int64_t>> counts;

  void add(const SlotCensus& other);
  /// The number of pairs of elements, one from each census, that have the same order.
  int64_t agreement(const SlotCensus& other) const;
};

/// Counts the elements of `poses` whose neighbors are all among them too.
SlotCensus take_slot_census(const Mesh& mesh, const Surface& surface, const Tiling& tiling,
                            const std::vector<Pose>& poses);

}  // namespace fencil::lattice
