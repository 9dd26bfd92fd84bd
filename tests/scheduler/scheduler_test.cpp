#include "scheduler/threads/scheduler.hpp"

#include <doctest/doctest.h>
#include <sched.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <set>
#include <stdexcept>
#include <thread>

#include "scheduler/threads/tiling.hpp"
#include "tests/scheduler/random_sets.hpp"
#include "tests/support/random_scheduler.hpp"

namespace fencil::test {
namespace {

std::vector<std::unique_ptr<Scheduler>> all_schedulers() {
  std::vector<std::unique_ptr<Scheduler>> schedulers;
  schedulers.push_back(make_sequential_scheduler());
  schedulers.push_back(make_tbb_scheduler(1));
  schedulers.push_back(make_tbb_scheduler(0));
  schedulers.push_back(std::make_unique<RandomScheduler>(7));
  return schedulers;
}

/// Asks the system, so that a scheduler which finds too few cores fails and is not skipped.
bool has_one_core() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1;
}

Work line(int64_t length, int64_t tile) { return {{1, {0}, {length}}, {tile}}; }

/// Walks a tile as a kernel does.
void walk(const IndexSet& set, const Box& tile, int d, Index index, std::vector<Index>& visited) {
  if (d == tile.rank) {
    visited.push_back(index);
    return;
  }
  const int64_t stop = std::min(tile.stop[d], set[d].ub);
  for (index[d] = set[d].first_from(tile.start[d]); index[d] < stop;
       index[d] = set[d].first_from(index[d] + 1)) {
    walk(set, tile, d + 1, index, visited);
  }
}

bool is_allowed(const Work& work, const Box& tile) {
  for (int d = 0; d < tile.rank; ++d) {
    if (work.uncut & (1U << d)) {
      if (tile.extent(d) != work.bounds.extent(d)) return false;
    } else if (work.tile[d] > 0 && tile.extent(d) > work.tile[d]) {
      return false;
    }
  }
  return !tile.empty() && intersect(tile, work.bounds) == tile;
}

/// Whether a run makes every call, and never has two in progress with one worker number.
bool keeps_workers_apart(Scheduler& scheduler, const std::function<void()>& meanwhile) {
  std::vector<std::atomic<bool>> busy(scheduler.workers());
  std::atomic<bool> apart = true;
  std::atomic<int> calls = 0;
  scheduler.run(line(40, 1), [&](const Box&, int worker) {
    if (busy.at(worker).exchange(true)) apart = false;
    meanwhile();
    ++calls;
    busy[worker] = false;
  });
  return apart && calls == 40;
}

/// Gives up after a minute, so that a scheduler which runs nothing in parallel fails and does not
/// hang.
bool wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return condition();
}

std::vector<int64_t> extents(const Work& work, int d) {
  const Tiling tiling(work);
  std::vector<int64_t> result(tiling.count());
  for (int64_t n = 0; n < tiling.count(); ++n) result[n] = tiling.tile(n).extent(d);
  return result;
}

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("a tile tapers into pieces that halve, as long as they stay above the finest") {
    const auto pieces = [](int64_t finest, unsigned uncut = 0) {
      const Tiling tiling({{2, {0, 0}, {200, 8}}, {100, 0}, uncut, 0, finest});
      std::vector<int64_t> stops(tiling.pieces());
      for (int n = 0; n < tiling.pieces(); ++n) stops[n] = tiling.piece(0, n).stop[0];
      return stops;
    };
    CHECK(pieces(0) == std::vector<int64_t>{100});
    CHECK(pieces(51) == std::vector<int64_t>{100});
    CHECK(pieces(25) == std::vector<int64_t>{50, 75, 100});
    CHECK(pieces(1) == std::vector<int64_t>{50, 75, 87, 100});
    CHECK(pieces(1, 1) == std::vector<int64_t>{200});
  }

  TEST_CASE("every scheduler visits each legal index exactly once") {
    int kind = 0;
    for (const auto& scheduler : all_schedulers()) {
      CAPTURE(++kind);
      for (int seed = 0; seed < 600; ++seed) {
        CAPTURE(seed);
        RandomSets random(seed);
        const int rank = static_cast<int>(random.between(0, 4));
        const int64_t length = std::array{1, 400, 80, 20, 10}[rank];
        const IndexSet set = random.set(rank, length, 5);
        Work work{{rank}};
        for (int d = 0; d < rank; ++d) {
          work.bounds.start[d] = set[d].lb - random.between(0, 1);
          work.bounds.stop[d] = set[d].ub + random.between(0, 1);
          work.tile[d] = random.between(0, length / 2);
          if (random.between(0, 4) == 0) work.uncut |= 1U << d;
        }
        work.tapered = static_cast<int>(random.between(0, std::max(rank - 1, 0)));
        work.finest = random.between(0, 3);

        std::vector<std::vector<Box>> tiles(scheduler->workers());
        scheduler->run(work,
                       [&](const Box& tile, int worker) { tiles.at(worker).push_back(tile); });

        std::vector<Index> visited;
        int64_t volume = 0;
        for (const auto& of_worker : tiles) {
          for (const Box& tile : of_worker) {
            REQUIRE(is_allowed(work, tile));
            volume += tile.volume();
            walk(set, tile, 0, {}, visited);
          }
        }
        std::sort(visited.begin(), visited.end());
        REQUIRE(visited == indices_of(set));
        REQUIRE(volume == work.bounds.volume());
      }
    }
  }

  TEST_CASE("tiles are even, and aligned in the last dimension") {
    using Extents = std::vector<int64_t>;
    CHECK(extents({{2, {}, {101, 7}}, {50, 7}}, 0) == Extents{33, 34, 34});
    CHECK(extents({{1, {3}, {104}}, {50}}, 0) == Extents{32, 32, 37});
    CHECK(extents(line(20, 15), 0) == Extents{10, 10});
    CHECK(extents(line(50, 50), 0) == Extents{50});
    constexpr int64_t kLimit = Range::kLimit;
    CHECK(extents({{1, {-kLimit}, {kLimit}}, {kLimit + 5}}, 0) == Extents{kLimit, kLimit});
    CHECK_THROWS_AS(Tiling({{2, {}, {kLimit, kLimit}}, {1, 1}}), std::length_error);
  }

  TEST_CASE("an exception reaches the caller and leaves the scheduler usable") {
    for (const auto& scheduler : all_schedulers()) {
      for (const int64_t failing : {0, 63, 99}) {
        const auto body = [failing](const Box& tile, int) {
          if (tile.start[0] == failing) throw std::domain_error("from a tile");
        };
        CHECK_THROWS_WITH_AS(scheduler->run(line(100, 1), body), "from a tile", std::domain_error);
        CHECK(keeps_workers_apart(*scheduler, [] {}));
      }
    }
  }

  TEST_CASE("runs may overlap and nest") {
    for (const auto& scheduler : all_schedulers()) {
      std::atomic<int> failures = 0;
      const auto inner = [&] { failures += !keeps_workers_apart(*scheduler, [] {}); };
      const auto outer = [&] {
        for (int i = 0; i < 10; ++i) failures += !keeps_workers_apart(*scheduler, inner);
      };
      std::array callers{std::thread(outer), std::thread(outer), std::thread(outer)};
      for (std::thread& caller : callers) caller.join();
      CHECK(failures == 0);
    }
  }

  TEST_CASE("the TBB scheduler reports the threads that it really has") {
    const int cores = make_tbb_scheduler(0)->workers();
    CHECK(cores >= 1);
    CHECK(make_tbb_scheduler(1)->workers() == 1);
    CHECK(make_tbb_scheduler(cores + 100)->workers() == cores);
    CHECK_THROWS_AS(make_tbb_scheduler(-1), std::invalid_argument);
  }

  TEST_CASE("a single tile runs on the caller's thread") {
    std::thread::id thread;
    make_tbb_scheduler(0)->run(line(99, 99),
                               [&](const Box&, int) { thread = std::this_thread::get_id(); });
    CHECK((thread == std::this_thread::get_id()));
  }

  TEST_CASE("another thread takes over from a stalled one, in the caller's rounding mode" *
            doctest::skip(has_one_core())) {
    const auto scheduler = make_tbb_scheduler(2);
    REQUIRE(scheduler->workers() == 2);
    scheduler->run(line(2, 1), [](const Box&, int) {});
    std::atomic<int> others = 0;
    std::atomic<int> upward = 0;
    bool overtaken = false;
    std::fesetround(FE_UPWARD);
    scheduler->run(line(20, 1), [&](const Box& tile, int) {
      upward += std::fegetround() == FE_UPWARD;
      if (tile.start[0] == 0) {
        overtaken = wait_until([&] { return others == 19; });
      } else {
        ++others;
      }
    });
    std::fesetround(FE_TONEAREST);
    CHECK(overtaken);
    CHECK(upward == 20);
  }

  TEST_CASE("the random scheduler varies its calls, and repeats them for a seed") {
    const auto calls = [](int seed) {
      std::vector<int64_t> log;
      RandomScheduler(seed).run(line(100, 30), [&](const Box& tile, int worker) {
        log.insert(log.end(), {tile.start[0], worker});
      });
      return log;
    };
    std::set<int64_t> first_starts;
    std::set<int64_t> first_workers;
    for (int seed = 0; seed < 50; ++seed) {
      const std::vector<int64_t> log = calls(seed);
      CHECK(log == calls(seed));
      first_starts.insert(log[0]);
      first_workers.insert(log[1]);
    }
    CHECK(first_starts.size() > 20);
    CHECK(first_workers.size() == 3);
  }
}

}  // namespace fencil::test
