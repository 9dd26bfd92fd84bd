#include "scheduler/ranks/compact_blocks.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace fencil::test {

TEST_SUITE("scheduler") {
  TEST_CASE("compact blocks cover a lattice once, with even work and short sides") {
    constexpr int64_t kRows = 600;
    constexpr int64_t kColumns = 200;
    for (const bool is_slanted : {false, true}) {
      std::vector<FilledRow> rows;
      for (int64_t row = 0; row < kRows; ++row) {
        const Run columns = is_slanted ? Run{row / 6, 100 + row / 6} : Run{0, kColumns};
        rows.push_back({6 * columns.size(), columns});
      }
      for (const int ranks : {1, 2, 7, 12, 53, 64}) {
        CAPTURE(ranks);
        const BoxPartition blocks =
            make_compact_scheduler(rows)->cut({2, {0, 0}, {kRows, kColumns}}, {{0, 1}}, ranks);
        REQUIRE(std::ssize(blocks.boxes) == ranks);
        std::vector<double> points(ranks);
        int64_t misplaced = 0;
        for (int64_t row = 0; row < kRows; ++row) {
          for (int64_t j = rows[row].columns.start; j < rows[row].columns.stop; ++j) {
            const int rank = rank_at(blocks, row, j);
            ++points.at(rank);
            misplaced += blocks.of(rank, {2, {row, j}, {row + 1, j + 1}}).empty();
          }
        }
        CHECK(misplaced == 0);
        CHECK(std::ranges::max(points) < 1.12 * std::ranges::min(points));
        int64_t volume = 0;
        for (const Box& box : blocks.boxes) {
          volume += box.volume();
          if (is_slanted || ranks < 7) continue;
          CHECK(std::max(box.extent(0), box.extent(1)) <
                4 * std::min(box.extent(0), box.extent(1)));
        }
        CHECK(volume == kRows * kColumns);
      }
    }
  }

  TEST_CASE("more ranks than points leave some blocks empty") {
    const BoxPartition blocks =
        make_compact_scheduler({{1, {0, 2}}, {1, {0, 2}}})->cut({2, {0, 0}, {2, 2}}, {{0, 1}}, 11);
    for (int64_t n = 0; n < 4; ++n) {
      const Box point{2, {n / 2, n % 2}, {n / 2 + 1, n % 2 + 1}};
      CHECK(!blocks.of(rank_at(blocks, n / 2, n % 2), point).empty());
    }
  }
}

}  // namespace fencil::test
