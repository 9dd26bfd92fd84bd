#include "runtime/data/slice_and_ghosts.hpp"

namespace fencil {

Block Division::indices_of(int rank, const Box& whole) const {
  Block block = block_of(slices.of(rank, whole));
  if (owners) block[dimension] = intersect(block[dimension], owners->numbers);
  return block;
}

Box Division::positions_of(int rank, Box whole) const {
  if (!owners) return slices.of(rank, whole);
  whole.start[dimension] = owners->positions.start;
  whole.stop[dimension] = owners->positions.stop;
  return whole;
}

bool Division::cuts(int d) const {
  const auto differs = [&](const Box& box) {
    return box.start[d] != slices.boxes[0].start[d] || box.stop[d] != slices.boxes[0].stop[d];
  };
  if (std::ranges::any_of(slices.boxes, differs)) return true;
  return owners ? d == dimension : std::ranges::count(slices.cuts, d, &Slices::Cut::dimension) > 0;
}

Share::Share(Division division, int rank, int ranks, const Box& indices, const Box& positions)
    : division_(std::move(division)),
      ranks_(ranks),
      indices_(indices),
      own_(division_.indices_of(rank, indices)),
      slice_(division_.positions_of(rank, positions)) {}

std::map<int, Region> Share::by_owner(Region region) const {
  region.remove(own_);
  std::map<int, Region> parts;
  for (const Block& block : region.blocks()) {
    if (!division_.owners) {
      for (int rank = 0; rank < ranks_; ++rank) {
        Block part = intersect(block, division_.indices_of(rank, indices_));
        if (!is_empty(part)) parts[rank].add(std::move(part));
      }
      continue;
    }
    std::map<int, Runs> numbers;
    for (const Run& run : block[division_.dimension]) {
      for (int64_t n = run.start; n < run.stop; ++n)
        append(numbers[division_.owners->rank[n]], {n, n + 1});
    }
    Block part = block;
    for (auto& [rank, runs] : numbers) {
      part[division_.dimension] = std::move(runs);
      parts[rank].add(part);
    }
  }
  return parts;
}

void Share::note_write(const Block& written) {
  held.invalidate(written);
  lent.invalidate(written);
  for (Share* other : overlapping) other->forget_ghosts();
}

void Share::note_write() {
  forget_ghosts();
  for (Share* other : overlapping) other->forget_ghosts();
}

void Share::forget_ghosts() {
  held.clear();
  lent.clear();
}

}  // namespace fencil
