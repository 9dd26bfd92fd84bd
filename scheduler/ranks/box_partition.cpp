#include "scheduler/ranks/box_partition.hpp"

namespace fencil {
namespace {

BoxPartition::Cut cut_along(const Box& bounds, int dimension, int parts) {
  return cut_evenly(dimension, bounds.start[dimension], bounds.stop[dimension], parts);
}

class SlabScheduler final : public RankScheduler {
 public:
  BoxPartition cut(const Box& bounds, std::span<const int> dimensions, int ranks) const override {
    return {{cut_along(bounds, dimensions[0], ranks)}};
  }
};

class BlockScheduler final : public RankScheduler {
 public:
  BoxPartition cut(const Box& bounds, std::span<const int> dimensions, int ranks) const override {
    int columns = 1;
    for (int n = 2; n <= ranks / n; ++n) columns = ranks % n == 0 ? n : columns;
    if (columns == 1 || dimensions.size() == 1)
      return SlabScheduler().cut(bounds, dimensions, ranks);
    return {{cut_along(bounds, dimensions[0], ranks / columns),
             cut_along(bounds, dimensions[1], columns)}};
  }
};

}  // namespace

Box BoxPartition::of(int rank, Box whole) const {
  if (!boxes.empty()) return intersect(whole, boxes[rank]);
  for (auto cut = cuts.rbegin(); cut != cuts.rend(); rank /= cut++->parts()) {
    const int d = cut->dimension;
    whole.start[d] = std::max(whole.start[d], cut->at[rank % cut->parts()]);
    whole.stop[d] = std::min(whole.stop[d], cut->at[rank % cut->parts() + 1]);
  }
  return whole;
}

BoxPartition::Cut cut_evenly(int dimension, int64_t start, int64_t stop, int parts) {
  BoxPartition::Cut cut{dimension, std::vector<int64_t>(parts + 1)};
  const __int128 length = std::max<int64_t>(stop - start, 0);
  for (int p = 0; p <= parts; ++p) cut.at[p] = start + static_cast<int64_t>(length * p / parts);
  return cut;
}

std::unique_ptr<RankScheduler> make_slab_scheduler() { return std::make_unique<SlabScheduler>(); }

std::unique_ptr<RankScheduler> make_block_scheduler() { return std::make_unique<BlockScheduler>(); }

}  // namespace fencil
