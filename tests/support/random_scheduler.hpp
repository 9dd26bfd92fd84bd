// A scheduler that uses all the freedom of the interface, to show that a kernel is right for any
// partition. Its tiles do not form a grid, and they run one at a time on the caller's thread.
#pragma once

#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "scheduler/threads/scheduler.hpp"

namespace fencil::test {

class RandomScheduler final : public Scheduler {
 public:
  explicit RandomScheduler(uint64_t seed) : random_(seed) {}

  int workers() const override { return 3; }

  void run(const Work& work, const Body& body) override {
    for (const auto& [tile, worker] : draw(work)) body(tile, worker);
  }

 private:
  using Calls = std::vector<std::pair<Box, int>>;

  /// Not a std distribution, so that a seed means the same with every standard library.
  int64_t below(int64_t n) { return static_cast<int64_t>(random_() % static_cast<uint64_t>(n)); }

  Calls draw(const Work& work) {
    const std::scoped_lock lock(mutex_);
    Calls calls;
    if (!work.bounds.empty()) cut(work, work.bounds, below(6), calls);
    for (auto n = static_cast<int64_t>(calls.size()); n > 1; --n) {
      std::swap(calls[n - 1], calls[below(n)]);
    }
    return calls;
  }

  /// Cuts anywhere for the first `free_cuts` levels, and then only where a box is too long.
  void cut(const Work& work, const Box& box, int64_t free_cuts, Calls& calls) {
    std::vector<int> candidates;
    for (int d = 0; d < box.rank; ++d) {
      const int64_t longest = free_cuts > 0 && work.may_cut(d) ? 1 : work.longest(d);
      if (box.extent(d) > longest) candidates.push_back(d);
    }
    if (candidates.empty()) {
      calls.emplace_back(box, static_cast<int>(below(workers())));
      return;
    }
    const int d = candidates[below(std::ssize(candidates))];
    Box low = box;
    Box high = box;
    low.stop[d] = high.start[d] = box.start[d] + 1 + below(box.extent(d) - 1);
    cut(work, low, free_cuts - 1, calls);
    cut(work, high, free_cuts - 1, calls);
  }

  std::mutex mutex_;
  std::mt19937_64 random_;
};

}  // namespace fencil::test
