// Which rank has which part of a field, or of a fold.
#pragma once

#include <memory>
#include <span>

#include "scheduler/index_set.hpp"

namespace fencil {

/// A grid of boxes, one for each rank in row-major order. A box may be empty.
struct Slices {
  /// One dimension that is cut: part p reaches from at[p] up to at[p + 1].
  struct Cut {
    int dimension = 0;
    std::vector<int64_t> at;

    int parts() const { return static_cast<int>(at.size()) - 1; }
    bool operator==(const Cut&) const = default;
  };

  std::vector<Cut> cuts;
  /// In place of `cuts`, where a host has made the slices: by rank.
  std::vector<Box> boxes;

  /// `whole`, with the dimensions that are cut narrowed to the rank's part.
  Box of(int rank, Box whole) const;
  bool operator==(const Slices&) const = default;
};

/// Parts whose lengths differ by one at most.
Slices::Cut cut_evenly(int dimension, int64_t start, int64_t stop, int parts);

/// The level above Scheduler: it divides global bounds among ranks, and a Scheduler then divides
/// each rank's part among threads.
class RankScheduler {
 public:
  virtual ~RankScheduler() = default;

  /// `dimensions` are those that may be cut, the most wanted first. There is at least one.
  virtual Slices cut(const Box& bounds, std::span<const int> dimensions, int ranks) const = 0;
};

/// Cuts the first dimension.
std::unique_ptr<RankScheduler> make_slab_scheduler();

/// Cuts the first two, into a grid that is as square as the number of ranks allows. The grid does
/// not depend on the bounds, so that fields of nearly the same shape have nearly the same slices.
std::unique_ptr<RankScheduler> make_block_scheduler();

}  // namespace fencil
