#include "scheduler/sets/index_set.hpp"

#include <doctest/doctest.h>

#include <limits>
#include <stdexcept>

#include "tests/scheduler/random_sets.hpp"

namespace fencil::test {
namespace {

constexpr int64_t kLimit = Range::kLimit;
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();

bool contains(const IndexSet& set, const Index& index) {
  for (size_t d = 0; d < set.size(); ++d) {
    if (!set[d].contains(index[d])) return false;
  }
  return true;
}

int64_t holders(const std::vector<IndexSet>& sets, const Index& index) {
  int64_t count = 0;
  for (const IndexSet& set : sets) count += contains(set, index);
  return count;
}

int64_t total_count(const std::vector<IndexSet>& sets) {
  int64_t count = 0;
  for (const IndexSet& set : sets) count += set[0].count();
  return count;
}

/// Visits every run of `a`, which therefore must have few.
std::optional<int64_t> first_common_by_runs(const Range& a, const Range& b, int64_t from) {
  for (int64_t run = a.lb; run < a.ub; run += a.step) {
    const int64_t i = b.first_from(std::max(run, from));
    if (i < std::min({run + a.width, a.ub, b.ub})) return i;
  }
  return std::nullopt;
}

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("boxes intersect, join and measure") {
    const Box a{2, {0, -2}, {4, 3}};
    const Box b{2, {2, 1}, {9, 2}};
    const Box nothing{2, {50, 5}, {60, 3}};
    CHECK(a.volume() == 20);
    CHECK(intersect(a, b) == Box{2, {2, 1}, {4, 2}});
    CHECK(hull(a, b) == Box{2, {0, -2}, {9, 3}});
    CHECK(intersect(a, nothing).empty());
    CHECK(hull(a, nothing) == a);
    CHECK(hull(nothing, b) == b);
    CHECK(Box{}.volume() == 1);
    CHECK(Box{2, {}, {kLimit, kLimit}}.volume() == kMax);
    CHECK(Box{3, {}, {kLimit, kLimit, 0}}.volume() == 0);
  }

  TEST_CASE("a range agrees with the list of its indices") {
    for (int seed = 0; seed < 2000; ++seed) {
      CAPTURE(seed);
      RandomSets random(seed);
      const Range range = random.range(60, 9);
      const std::vector<Index> indices = indices_of({range});
      REQUIRE(range.count() == std::ssize(indices));
      REQUIRE(is_empty({range}) == indices.empty());
      const int64_t from = random.between(-30, 90);
      const auto next = std::lower_bound(indices.begin(), indices.end(), Index{from});
      REQUIRE(range.first_from(from) == (next == indices.end() ? range.ub : (*next)[0]));
      if (indices.empty()) continue;
      REQUIRE(bounds_of({range}) == Box{1, indices.front(), {indices.back()[0] + 1}});
    }
  }

  TEST_CASE("ranges at the limits do not overflow") {
    const Range all{-kLimit, kLimit, 2 * kLimit, kMax};
    const Range first{-kLimit, kLimit, 2 * kLimit, 1};
    const Range ends{-kLimit, kLimit, 2 * kLimit - 1, 1};
    CHECK(all.count() == 2 * kLimit);
    CHECK(all.last() == kLimit - 1);
    CHECK(all.first_from(kMin) == -kLimit);
    CHECK(all.first_from(kMax) == kLimit);
    CHECK(first.last() == -kLimit);
    CHECK(first.first_from(0) == kLimit);
    CHECK(ends.count() == 2);
    CHECK(first_common(ends, all, 0) == kLimit - 1);
    CHECK(first_common(all, ends, 0) == kLimit - 1);
    CHECK_FALSE(first_common(first, ends, 1 - kLimit));
    CHECK(complement({all}, {{ends}}) == std::vector<IndexSet>{{{1 - kLimit, kLimit - 1}}});
    CHECK(complement({ends}, {{all}}).empty());
  }

  TEST_CASE("overlap agrees with brute force") {
    for (int seed = 0; seed < 5000; ++seed) {
      CAPTURE(seed);
      RandomSets random(seed);
      const int64_t rank = random.between(0, 2);
      const IndexSet a = random.set(rank, rank == 1 ? 300 : 30, rank == 1 ? 60 : 8);
      const IndexSet b = random.set(rank, rank == 1 ? 300 : 30, rank == 1 ? 60 : 8);
      bool shared = false;
      for (const Index& index : indices_of(a)) shared = shared || contains(b, index);
      REQUIRE(overlap(a, b) == shared);
      REQUIRE(overlap(b, a) == shared);
    }
  }

  TEST_CASE("the first common index is exact at every scale") {
    for (int seed = 0; seed < 20000; ++seed) {
      CAPTURE(seed);
      RandomSets random(seed);
      const int64_t length = kLimit >> random.between(1, 52);
      Range a = random.range(length, 1);
      a.step = random.between(length / 256 + 1, length / 16);
      a.width = random.between(1, a.step / 100 + 1);
      Range b = random.range(length, a.step * 3);
      b.width = random.between(1, b.step / 100 + 1);
      const int64_t from = random.between(-length / 2, length / 2);
      const auto expected = first_common_by_runs(a, b, from);
      REQUIRE(first_common(a, b, from) == expected);
      REQUIRE(first_common(b, a, from) == expected);
    }
  }

  TEST_CASE("huge coprime steps meet once") {
    constexpr int64_t p = 1'000'000'007;
    constexpr int64_t q = 1'000'000'009;
    const Range a{0, kLimit, p, 1};
    CHECK_FALSE(overlap(a, Range{q, p * q, q, 1}));
    CHECK(overlap(a, Range{q, p * q + 1, q, 1}));
    CHECK_FALSE(overlap(Range{0, kLimit, 2 * p, 1}, Range{1, kLimit, 2 * q, 1}));
    const auto rest = complement({a}, {{{q, kLimit, q, 1}}});
    CHECK(rest.size() <= 3);
    CHECK(total_count(rest) == a.count() - 1);
    CHECK(holders(rest, {p * q}) == 0);
  }

  TEST_CASE("a complement holds each index that is left exactly once") {
    for (int seed = 0; seed < 4000; ++seed) {
      CAPTURE(seed);
      RandomSets random(seed);
      const int64_t rank = random.between(0, 3);
      const int64_t length = std::array{1, 400, 40, 14}[rank];
      const int64_t step = random.between(1, rank == 1 ? 24 : 6);
      const IndexSet whole = random.set(rank, length, step);
      std::vector<IndexSet> parts(random.between(0, 4));
      for (IndexSet& part : parts) part = random.set(rank, length, step);

      std::vector<Index> expected = indices_of(whole);
      std::erase_if(expected, [&](const Index& index) { return holders(parts, index) > 0; });
      std::vector<Index> actual;
      for (const IndexSet& set : complement(whole, parts)) {
        REQUIRE_FALSE(is_empty(set));
        for (const Index& index : indices_of(set)) actual.push_back(index);
      }
      std::sort(actual.begin(), actual.end());
      REQUIRE(actual == expected);
    }
  }

  TEST_CASE("a dense dimension has step 1 in a complement") {
    const IndexSet whole{{0, 20, 3, 5}, {0, 20}};
    const IndexSet part{{4, 15, 2, 2}, {1, 19, 3, 1}};
    for (const auto& rest : {complement(whole, {}), complement(whole, {part})}) {
      REQUIRE_FALSE(rest.empty());
      for (const IndexSet& set : rest) CHECK(set[0].step == 1);
    }
  }

  TEST_CASE("common complements are short, however long the ranges") {
    const Range all{0, kLimit};
    const Range inner{1, kLimit - 1};
    const Range even{0, kLimit, 2, 1};
    const Range odd{1, kLimit, 2, 1};
    CHECK(complement({all, all}, {{inner, inner}}).size() == 4);
    CHECK(complement({all}, {{even}}) == std::vector<IndexSet>{{odd}});
    CHECK(complement({all, all}, {{even, even}, {odd, odd}}).size() == 2);

    const auto coprime_to_six = complement({all}, {{even}, {{0, kLimit, 3, 1}}});
    CHECK(coprime_to_six.size() <= 3);
    CHECK(total_count(coprime_to_six) == kLimit / 3);

    const auto blocks = complement({even}, {{{0, kLimit, kLimit / 4, kLimit / 8}}});
    CHECK(blocks.size() == 4);
    CHECK(total_count(blocks) == kLimit / 4);
  }

  TEST_CASE("a complement with no short description is refused") {
    const Range a{0, kLimit, 1'000'000'007, 500'000'000};
    const Range b{0, kLimit, 1'618'033'989, 800'000'000};
    CHECK_THROWS_AS(complement({a}, {{b}}), std::length_error);
  }
}

}  // namespace fencil::test
