#include "scheduler/sets/window_sum.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "scheduler/sets/exact_sum.hpp"

namespace fencil::test {
namespace {

double first_of(WindowSums sums) {
  double total = 0;
  sums.read(&total, 1);
  return total;
}

double window_sum_of(const std::vector<double>& terms) {
  std::array<int64_t, WindowSums::kWords> words{};
  const WindowSums sum{words.data()};
  sum.add_to_first(terms.data(), std::ssize(terms));
  return first_of(sum);
}

/// Adds the terms to `lanes` sums in turn, and merges those.
double window_sum_in_lanes(const std::vector<double>& terms, int64_t lanes) {
  std::vector<int64_t> words(WindowSums::kWords * lanes);
  const WindowSums sums{words.data(), lanes};
  for (int64_t n = 0; n < std::ssize(terms); n += lanes)
    sums.add_to_each(&terms[n], std::min(lanes, std::ssize(terms) - n));
  for (int64_t lane = 1; lane < lanes; ++lane) sums.merge({&words[lane], lanes}, 1);
  return first_of(sums);
}

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("a window sum has the same bits in any order, and is close to the exact sum") {
    std::mt19937_64 random(5);
    for (int trial = 0; trial < 300; ++trial) {
      const int spread = 1 << trial % 10;
      const int least = -1074 + static_cast<int>(random() % (2080 - spread));
      std::vector<double> terms(1 + random() % 300);
      double largest = 0;
      for (double& term : terms) {
        term = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                          least + static_cast<int>(random() % spread));
        largest = std::max(largest, std::abs(term));
      }
      const double sum = window_sum_of(terms);
      ExactSum exact;
      exact.add(terms.data(), std::ssize(terms));
      CHECK(std::abs(sum - exact.to_double()) <=
            std::ldexp(largest, -64) * static_cast<double>(terms.size()) +
                std::ldexp(std::abs(sum), -51));
      for (const int64_t lanes : {1, 3, 37}) {
        std::ranges::shuffle(terms, random);
        CHECK(std::bit_cast<int64_t>(window_sum_in_lanes(terms, lanes)) ==
              std::bit_cast<int64_t>(sum));
      }
    }
  }

  TEST_CASE("a window sum of one term is that term") {
    using Limits = std::numeric_limits<double>;
    for (const double term : {0.1, -1 / 3.0, Limits::max(), Limits::denorm_min(), Limits::min()})
      CHECK(window_sum_of({term}) == term);
  }

  TEST_CASE("a window sum treats infinities and NaN as IEEE 754 does") {
    const double inf = std::numeric_limits<double>::infinity();
    for (const int64_t lanes : {1, 2}) {
      CHECK(window_sum_in_lanes({1, inf, -1e300}, lanes) == inf);
      CHECK(window_sum_in_lanes({-inf, 1, -inf}, lanes) == -inf);
      CHECK(std::isnan(window_sum_in_lanes({inf, -inf, 1}, lanes)));
      CHECK(std::isnan(window_sum_in_lanes({1, std::nan(""), 1e300}, lanes)));
    }
    CHECK(window_sum_of({1, -inf}) == -inf);
    CHECK(window_sum_of({1e308, 1e308}) == inf);
  }
}

}  // namespace fencil::test
