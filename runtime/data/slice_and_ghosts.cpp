#include "runtime/data/slice_and_ghosts.hpp"

namespace fencil {

ProductSet Partition::indices_of(int rank, const Box& whole) const {
  ProductSet product = product_of(slices.of(rank, whole));
  if (owners) product[dimension] = intersect(product[dimension], owners->numbers);
  return product;
}

Box Partition::positions_of(int rank, Box whole) const {
  if (!owners) return slices.of(rank, whole);
  whole.start[dimension] = owners->positions.start;
  whole.stop[dimension] = owners->positions.stop;
  return whole;
}

bool Partition::cuts(int d) const {
  const auto differs = [&](const Box& box) {
    return box.start[d] != slices.boxes[0].start[d] || box.stop[d] != slices.boxes[0].stop[d];
  };
  if (std::ranges::any_of(slices.boxes, differs)) return true;
  return owners ? d == dimension
                : std::ranges::count(slices.cuts, d, &BoxPartition::Cut::dimension) > 0;
}

SliceAndGhosts::SliceAndGhosts(Partition partition, int rank, int ranks, const Box& indices,
                               const Box& positions)
    : partition_(std::move(partition)),
      ranks_(ranks),
      indices_(indices),
      own_(partition_.indices_of(rank, indices)),
      slice_(partition_.positions_of(rank, positions)) {}

std::map<int, Region> SliceAndGhosts::by_owner(Region region) const {
  region.remove(own_);
  std::map<int, Region> parts;
  for (const ProductSet& product : region.products()) {
    if (!partition_.owners) {
      for (int rank = 0; rank < ranks_; ++rank) {
        ProductSet part = intersect(product, partition_.indices_of(rank, indices_));
        if (!is_empty(part)) parts[rank].add(std::move(part));
      }
      continue;
    }
    std::map<int, Runs> numbers;
    for (const Run& run : product[partition_.dimension]) {
      for (int64_t n = run.start; n < run.stop; ++n)
        append(numbers[partition_.owners->rank_of(n)], {n, n + 1});
    }
    ProductSet part = product;
    for (auto& [rank, runs] : numbers) {
      part[partition_.dimension] = std::move(runs);
      parts[rank].add(part);
    }
  }
  return parts;
}

void SliceAndGhosts::note_write(const ProductSet& written) {
  ++writes_;
  held.invalidate(written);
  lent.invalidate(written);
  for (SliceAndGhosts* other : overlapping) other->forget_ghosts();
}

void SliceAndGhosts::note_write() {
  ++writes_;
  forget_ghosts();
  for (SliceAndGhosts* other : overlapping) other->forget_ghosts();
}

void SliceAndGhosts::forget_ghosts() {
  held.clear();
  lent.clear();
}

}  // namespace fencil
