#include "scheduler/threads/tiling.hpp"

#include <stdexcept>

namespace fencil {
namespace {

/// The most tiles of one segment. The limit leaves room for workers to count past the last tile.
constexpr int64_t kMaxTiles = int64_t{1} << 62;

constexpr int kMostPieces = 4;

int64_t divide_up(int64_t a, int64_t b) { return (a - 1) / b + 1; }

}  // namespace

Tiling::Tiling(const Work& work) : bounds_(work.bounds), tapered_(work.tapered) {
  if (bounds_.empty()) return;
  count_ = 1;
  for (int d = 0; d < bounds_.rank; ++d) {
    const int64_t longest = work.longest(d);
    if (longest == bounds_.extent(d)) continue;
    const int64_t unit = d == bounds_.rank - 1 && longest >= kAlignment ? kAlignment : 1;
    const int64_t units = divide_up(bounds_.extent(d), unit);
    const int64_t parts = divide_up(units, longest / unit);
    if (parts > kMaxTiles / count_)
      throw std::length_error("a segment has too many tiles to count");
    splits_[d] = {parts, unit, units / parts, parts - units % parts};
    count_ *= parts;
  }
  // Along the last dimension, pieces would end within vectors.
  if (work.finest == 0 || !work.may_cut(tapered_) || tapered_ + 1 >= bounds_.rank) return;
  // No tile is shorter than the first.
  for (int64_t rest = tile(0).extent(tapered_); rest >= 2 * work.finest && pieces_ < kMostPieces;
       rest /= 2)
    ++pieces_;
}

Box Tiling::piece(int64_t number, int n) const {
  Box box = tile(number);
  for (int earlier = 0; earlier < n; ++earlier) box.start[tapered_] += box.extent(tapered_) / 2;
  if (n + 1 < pieces_) box.stop[tapered_] = box.start[tapered_] + box.extent(tapered_) / 2;
  return box;
}

Box Tiling::tile(int64_t number) const {
  Box box = bounds_;
  for (int d = box.rank - 1; d >= 0; --d) {
    const Split& split = splits_[d];
    if (split.parts == 1) continue;
    const int64_t part = number % split.parts;
    number /= split.parts;
    box.start[d] = bounds_.start[d] + split.offset(part);
    if (part + 1 < split.parts) box.stop[d] = bounds_.start[d] + split.offset(part + 1);
  }
  return box;
}

}  // namespace fencil
