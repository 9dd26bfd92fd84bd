// One rank's share of a distributed field.
//
// Ranks speak of elements by the indices that users see, which along a location are the file's
// numbers. Where an element is stored is each rank's own affair.
#pragma once

#include <optional>

#include "scheduler/ghost_ledger.hpp"
#include "scheduler/slices.hpp"

namespace fencil {

/// Who has the elements of one location.
struct Owners {
  /// By number.
  std::vector<int32_t> rank;
  /// This rank's by number, and storage positions around them. On a host's mesh those include the
  /// halo.
  Runs numbers;
  Run positions;
  bool of_host = false;
};

/// How indices are divided: into a grid of boxes, or along one dimension by the owners of a mesh's
/// elements.
struct Division {
  Slices slices;
  std::shared_ptr<const Owners> owners;
  /// The one that `owners` applies to.
  int dimension = 0;

  /// The indices of `whole` that a rank owns. With `owners`, it has to be this rank.
  Block indices_of(int rank, const Box& whole) const;
  /// The same, as storage positions.
  Box positions_of(int rank, Box whole) const;
  bool cuts(int d) const;
  /// A field has storage positions for this rank's elements alone.
  bool is_local() const { return owners && owners->of_host; }
  bool operator==(const Division&) const = default;
};

class Share {
 public:
  /// `indices` and `positions` are the bounds of the whole field.
  Share(Division division, int rank, int ranks, const Box& indices, const Box& positions);

  const Division& division() const { return division_; }
  int ranks() const { return ranks_; }
  const Block& own() const { return own_; }
  /// `own()` as storage positions, holes included.
  const Box& slice() const { return slice_; }

  /// The parts of a region that other ranks own.
  std::map<int, Region> by_owner(Region region) const;

  /// Every rank has to make these calls, whether or not it wrote anything itself.
  void note_write(const Block& written);
  void note_write();

  /// If the field is a host's array with a halo: the indices that it has. No others may be touched.
  std::optional<Box> array;
  /// This rank's ghosts, and the others' ghosts of this rank's slice.
  GhostLedger held;
  GhostLedger lent;
  /// Of arrays that may share memory with this one. They last as long as it does.
  std::vector<Share*> overlapping;

 private:
  void forget_ghosts();

  Division division_;
  int ranks_;
  Box indices_;
  Block own_;
  Box slice_;
};

}  // namespace fencil
