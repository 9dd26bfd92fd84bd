#include "scheduler/sets/region.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "scheduler/ranks/box_partition.hpp"
#include "scheduler/ranks/ghost_ledger.hpp"

namespace fencil::test {
namespace {

using Points = std::multiset<std::array<int64_t, 3>>;

Points points_of(const Region& region) {
  Points points;
  for (const ProductSet& product : region.products()) {
    for (int64_t n = 0; n < 512; ++n) {
      const std::array point = {n / 64, n / 8 % 8, n % 8};
      if (contains(product[0], point[0]) && contains(product[1], point[1]) &&
          contains(product[2], point[2]))
        points.insert(point);
    }
  }
  return points;
}

ProductSet random_block(std::mt19937_64& random) {
  ProductSet product(3);
  for (Runs& runs : product) {
    std::vector<int64_t> indices(random() % 12);
    for (int64_t& index : indices) index = static_cast<int64_t>(random() % 8);
    runs = runs_of(indices);
  }
  return product;
}

GhostLedger::Shared rows(int64_t start, int64_t stop) {
  return std::make_shared<const Region>(ProductSet{runs_of(start, stop), runs_of(0, 10)});
}

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("a region has each element once, whatever is added and removed") {
    for (uint64_t seed = 0; seed < 100; ++seed) {
      std::mt19937_64 random(seed);
      Region region;
      Points expected;
      for (int step = 0; step < 12; ++step) {
        const ProductSet product = random_block(random);
        const bool adds = random() % 3 > 0;
        adds ? region.add(product) : region.remove(product);
        for (const auto& point : points_of(Region(product))) {
          expected.erase(point);
          if (adds) expected.insert(point);
        }
      }
      CHECK(points_of(region) == expected);
      CHECK(region.volume() == std::ssize(expected));
      std::string bytes;
      region.encode(bytes);
      std::string_view rest = bytes;
      CHECK(std::ranges::equal(Region::decode(rest).products(), region.products()));
      CHECK(rest.empty());
    }
  }

  TEST_CASE("indices far apart become runs too") {
    CHECK(runs_of({Range::kLimit, 3, -Range::kLimit, 4, 3}) ==
          Runs{{-Range::kLimit, 1 - Range::kLimit}, {3, 5}, {Range::kLimit, Range::kLimit + 1}});
  }

  TEST_CASE("slices cover their bounds once, also with more ranks than rows") {
    const Box bounds{3, {-2, 0, 1}, {3, 4, 8}};
    for (const auto& scheduler : {make_slab_scheduler(), make_block_scheduler()}) {
      for (int ranks = 1; ranks <= 40; ++ranks) {
        const BoxPartition slices = scheduler->cut(bounds, {{2, 0}}, ranks);
        Region all;
        int64_t total = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          all.add(product_of(slices.of(rank, bounds)));
          total += slices.of(rank, bounds).volume();
        }
        CHECK(total == bounds.volume());
        CHECK(all.volume() == total);
      }
    }
    CHECK(make_slab_scheduler()->cut(bounds, {{2, 0}}, 6).of(5, bounds) ==
          Box{3, {-2, 0, 6}, {3, 4, 8}});
    CHECK(make_block_scheduler()->cut(bounds, {{2, 0}}, 6).of(5, bounds) ==
          Box{3, {0, 0, 5}, {3, 4, 8}});
  }

  TEST_CASE("a ledger asks only for what is not valid") {
    GhostLedger ledger;
    CHECK(ledger.fetch(1, rows(4, 5))->volume() == 10);
    CHECK(!ledger.fetch(1, rows(4, 5)));
    CHECK(ledger.fetch(2, rows(4, 5))->volume() == 10);
    CHECK(ledger.fetch(1, rows(4, 7))->volume() == 20);
    ledger.invalidate({runs_of(0, 6), runs_of(9, 10)});
    CHECK(ledger.fetch(1, rows(4, 7))->volume() == 2);
    ledger.clear();
    CHECK(ledger.fetch(1, rows(4, 7))->volume() == 30);
  }
}

}  // namespace fencil::test
