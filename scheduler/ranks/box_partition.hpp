// Which rank has which part of a field, or of a fold.
#pragma once

#include <memory>
#include <span>

#include "scheduler/sets/index_set.hpp"

namespace fencil {

/// A partition into boxes, which gives each rank its slice. The cuts form a grid, whose boxes go to
/// the ranks in row-major order. A box may be empty.
struct BoxPartition {
  /// One dimension that is cut: part p reaches from at[p] up to at[p + 1].
  struct Cut {
    int dimension = 0;
    std::vector<int64_t> at;

    int parts() const { return static_cast<int>(at.size()) - 1; }
    bool operator==(const Cut&) const = default;
  };

  std::vector<Cut> cuts;
  /// The slice of each rank, if a host has chosen the slices. `cuts` is then unused.
  std::vector<Box> boxes;

  /// Returns the part of `whole` that lies in the slice of `rank`.
  Box of(int rank, Box whole) const;
  bool operator==(const BoxPartition&) const = default;
};

/// Cuts start .. stop into `parts` parts, whose lengths differ by one at most.
BoxPartition::Cut cut_evenly(int dimension, int64_t start, int64_t stop, int parts);

/// The level above Scheduler: it divides global bounds among ranks, and a Scheduler then divides
/// each rank's slice among threads.
class RankScheduler {
 public:
  virtual ~RankScheduler() = default;

  /// Partitions `bounds` among `ranks` ranks. `dimensions` lists at least one dimension that may be
  /// cut, in order of preference.
  virtual BoxPartition cut(const Box& bounds, std::span<const int> dimensions, int ranks) const = 0;
};

/// Returns a scheduler that cuts only the most preferred dimension.
std::unique_ptr<RankScheduler> make_slab_scheduler();

/// Returns a scheduler that cuts the two most preferred dimensions into a grid that is as square as
/// the number of ranks allows. The grid does not depend on the bounds, so that fields of nearly the
/// same shape have nearly the same slices.
std::unique_ptr<RankScheduler> make_block_scheduler();

}  // namespace fencil
