// Seeded index sets, and their indices by brute force.
#pragma once

#include <random>

#include "scheduler/sets/index_set.hpp"

namespace fencil::test {

class RandomSets {
 public:
  explicit RandomSets(uint64_t seed) : random_(seed) {}

  /// Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }

  /// Sometimes empty, and sometimes with a width beyond its step.
  Range range(int64_t length, int64_t step) {
    Range result;
    result.lb = between(-length / 4, length / 4);
    result.ub = result.lb + between(-1, length);
    result.step = between(1, step);
    result.width = between(0, 19) == 0 ? between(-1, 2 * step) : between(1, result.step);
    return result;
  }

  IndexSet set(int64_t rank, int64_t length, int64_t step) {
    IndexSet result(rank);
    for (Range& r : result) r = range(length, step);
    return result;
  }

 private:
  std::mt19937_64 random_;
};

using Index = std::array<int64_t, kMaxRank>;

/// In ascending order, straight from the definition.
inline std::vector<Index> indices_of(const IndexSet& set) {
  std::vector<Index> indices(1);
  for (size_t d = 0; d < set.size(); ++d) {
    std::vector<Index> longer;
    for (Index index : indices) {
      for (index[d] = set[d].lb; index[d] < set[d].ub; ++index[d]) {
        if ((index[d] - set[d].lb) % set[d].step < set[d].width) longer.push_back(index);
      }
    }
    indices = std::move(longer);
  }
  return indices;
}

}  // namespace fencil::test
