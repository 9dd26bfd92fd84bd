// Decides which rank owns each element of a mesh.
#pragma once

#include "runtime/mesh/atlas.hpp"
#include "scheduler/ranks/box_partition.hpp"
#include "scheduler/ranks/communicator.hpp"
#include "scheduler/sets/region.hpp"

namespace fencil {

/// On a lattice each rank gets a block of points, and the last rank also gets the elements that are
/// left over. Otherwise each rank gets a run of the atlas's parts.
class MeshDivision {
 public:
  MeshDivision(std::shared_ptr<const Atlas> atlas, int ranks);

  const Atlas& atlas() const { return *atlas_; }
  /// A rank's rows and columns, if the atlas has a lattice.
  const Box& block(int rank) const { return blocks_.boxes[rank]; }
  /// The places that a rank owns, holes included.
  Runs places_of(Location location, int rank) const;
  int owner(Location location, int64_t place) const;

 private:
  std::shared_ptr<const Atlas> atlas_;
  int ranks_;
  BoxPartition blocks_;
  /// Without a lattice, rank r has the places from cuts_[r] up to cuts_[r + 1].
  PerLocation<std::vector<int64_t>> cuts_;
};

/// Makes the atlas of a whole mesh that has no usable lattice, in as many parts as there are ranks.
/// Collective.
std::shared_ptr<const Atlas> atlas_in_parts(const Mesh& mesh, std::string lattice_failure,
                                            Communicator& ranks);

}  // namespace fencil
