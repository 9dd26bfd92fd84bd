#include "runtime/engines/ranks/known_sets.hpp"

namespace fencil {

KnownSets::Id KnownSets::united(Id a, Id b) {
  if (a == b) return a;
  return remembered(Operation::Unite, {std::min(a, b), std::max(a, b)},
                    [&] { return unite(*sets_[a], *sets_[b]); });
}

KnownSets::Id KnownSets::intersected(Id a, Id b) {
  if (a == b) return a;
  return remembered(Operation::Intersect, {std::min(a, b), std::max(a, b)},
                    [&] { return intersect(*sets_[a], *sets_[b]); });
}

KnownSets::Id KnownSets::subtracted(Id a, Id b) {
  return remembered(Operation::Subtract, {a, b}, [&] { return subtract(*sets_[a], *sets_[b]); });
}

void KnownSets::end_round() {
  constexpr int64_t kRoundsKept = 4;
  // With this room, about a megabyte, the small sets of a Cartesian bound seldom push the others
  // out.
  constexpr int64_t kSpareSize = 1 << 16;
  most_growth_ = std::max(most_growth_, size_ - size_before_round_);
  if (round_++ == 0 || size_ > kRoundsKept * most_growth_ + kSpareSize) {
    ids_.clear();
    sets_.clear();
    made_.clear();
    size_ = 0;
  }
  size_before_round_ = size_;
}

}  // namespace fencil
