// One rank's slice and ghosts of a distributed field.
//
// Ranks speak of elements by the indices that users see, which along a location are the file's
// numbers. Where an element is stored is each rank's own affair.
#pragma once

#include <functional>
#include <optional>

#include "scheduler/ranks/box_partition.hpp"
#include "scheduler/ranks/ghost_ledger.hpp"

namespace fencil {

/// Which ranks own the elements of one location.
struct Owners {
  /// Returns the owner of an element, by number. On a host's mesh, it is -1 beyond the halo.
  std::function<int(int64_t)> rank_of;
  /// The numbers of this rank's elements.
  Runs numbers;
  /// The storage positions that enclose this rank's elements, and whether others lie among those.
  Run positions;
  bool encloses_ghosts = false;
  /// Whether the host has decomposed the mesh.
  bool of_host = false;
};

/// How indices are divided: into a grid of boxes, or along one dimension by the owners of a mesh's
/// elements.
struct Partition {
  BoxPartition slices;
  std::shared_ptr<const Owners> owners;
  /// The dimension that `owners` applies to.
  int dimension = 0;

  /// The indices of `whole` that `rank` owns. With `owners`, `rank` has to be this rank.
  ProductSet indices_of(int rank, const Box& whole) const;
  /// The storage positions of `whole` that `rank` owns, with the same restriction.
  Box positions_of(int rank, Box whole) const;
  /// Whether dimension `d` is divided among the ranks.
  bool cuts(int d) const;
  bool is_hosts() const { return owners && owners->of_host; }
  bool operator==(const Partition&) const = default;
};

class SliceAndGhosts {
 public:
  /// `indices` and `positions` are the bounds of the whole field.
  SliceAndGhosts(Partition partition, int rank, int ranks, const Box& indices,
                 const Box& positions);

  const Partition& partition() const { return partition_; }
  int ranks() const { return ranks_; }
  /// The indices that this rank owns.
  const ProductSet& own() const { return own_; }
  /// `own()` as storage positions, holes included.
  const Box& slice() const { return slice_; }

  /// The parts of a region that other ranks own.
  std::map<int, Region> by_owner(Region region) const;

  /// Invalidates the ghosts of the written indices, or of the whole field. Every rank has to make
  /// these calls, whether or not it wrote anything itself.
  void note_write(const ProductSet& written);
  void note_write();
  /// Counts those calls.
  int64_t writes() const { return writes_; }

  /// The indices that exist in memory, if the field is a host's array with a halo. No others may be
  /// touched.
  std::optional<Box> array;
  /// The indices that have memory, if the field has addresses for more than that.
  std::optional<ProductSet> committed;
  /// Which of this rank's ghosts are valid.
  GhostLedger held;
  /// Which of the other ranks' ghosts of this rank's slice are valid.
  GhostLedger lent;
  /// The slices and ghosts of the host's arrays that may share memory with this one. They live as
  /// long as this object does.
  std::vector<SliceAndGhosts*> overlapping;

 private:
  void forget_ghosts();

  Partition partition_;
  int ranks_;
  Box indices_;
  ProductSet own_;
  Box slice_;
  int64_t writes_ = 0;
};

}  // namespace fencil
