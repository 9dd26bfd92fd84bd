// Cuts a two-dimensional lattice into blocks that are as square as they can be.
#pragma once

#include "scheduler/ranks/box_partition.hpp"
#include "scheduler/sets/region.hpp"

namespace fencil {

/// A row of the lattice has so much `work`, which is spread evenly over its `columns`.
struct FilledRow {
  int64_t work = 0;
  Run columns;
};

/// Returns a scheduler for bounds whose first dimension has these rows, and whose second has their
/// columns. It cuts the rows into bands, and each band into blocks of equal work. Bands may differ
/// by one block, so any number of ranks will do.
std::unique_ptr<RankScheduler> make_compact_scheduler(std::vector<FilledRow> rows);

/// The rank that has a point in a partition which that scheduler has made.
int rank_at(const BoxPartition& blocks, int64_t row, int64_t column);

}  // namespace fencil
