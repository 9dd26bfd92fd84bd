#include "scheduler/sets/exact_sum.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace fencil::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kSmallest = std::numeric_limits<double>::denorm_min();

/// Schoolbook binary arithmetic on multiples of 2^-1074, one digit to an int.
class BigInteger {
 public:
  void add(double term) {
    int exponent = 0;
    double fraction = std::frexp(std::abs(term), &exponent);
    for (int i = exponent + kPoint - 1; fraction != 0; --i) {
      fraction *= 2;
      if (fraction < 1) continue;
      fraction -= 1;
      digits_[i] += term < 0 ? -1 : 1;
    }
  }

  template <class Float>
  Float nearest() const {
    using Limits = std::numeric_limits<Float>;
    const bool negative = binary(1).back() == 1;
    const std::vector<int> bits = binary(negative ? -1 : 1);
    int top = kDigits - 1;
    while (top >= 0 && bits[top] == 0) --top;
    const int last = std::max(top + 1, kPoint + Limits::min_exponent) - Limits::digits;
    Float kept = 0;
    for (int i = top; i >= last; --i) kept = 2 * kept + static_cast<Float>(bits[i]);
    if (last > 0 && bits[last - 1] == 1) {
      const bool tie = std::count(bits.begin(), bits.begin() + last, 1) == 1;
      if (!tie || bits[last] == 1) kept += 1;
    }
    return std::ldexp(negative ? -kept : kept, last - kPoint);
  }

 private:
  static constexpr int kPoint = 1074;
  static constexpr int kDigits = 2200;

  /// The two's complement of the number times `sign`.
  std::vector<int> binary(int sign) const {
    std::vector<int> bits(kDigits);
    int carry = 0;
    for (int i = 0; i < kDigits; ++i) {
      carry += sign * digits_[i];
      bits[i] = carry & 1;
      carry >>= 1;
    }
    return bits;
  }

  std::vector<int> digits_ = std::vector<int>(kDigits);
};

uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }

template <class Float = double>
ExactSum sum_of(const std::vector<Float>& terms) {
  ExactSum sum;
  sum.add(terms.data(), std::ssize(terms));
  return sum;
}

/// Few significant bits make ties likely, and negated copies make cancellation likely.
template <class Float>
std::vector<Float> random_terms(std::mt19937_64& random) {
  using Limits = std::numeric_limits<Float>;
  const auto below = [&](int n) { return static_cast<int>(random() % n); };
  const int lowest = Limits::min_exponent - Limits::digits;
  const int span = Limits::max_exponent - lowest + 1;
  const int spread = std::array{2, 30, 60, span}[below(4)];
  const int slack = span - spread;
  const int base = lowest + std::array{0, slack, slack / 2, below(slack + 1)}[below(4)];
  const int precision = std::array{1, 3, Limits::digits}[below(3)];
  std::vector<Float> terms;
  for (int n = below(below(2) ? 6 : 80); n > 0; --n) {
    const auto significand = static_cast<Float>(random() >> (64 - precision));
    const Float term = std::ldexp(significand, base + below(spread) - precision);
    terms.push_back(below(2) ? term : -term);
    if (below(3) == 0) terms.push_back(-terms[below(static_cast<int>(terms.size()))]);
  }
  return terms;
}

template <class Float>
void check_random_sums() {
  for (int seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const std::vector<Float> terms = random_terms<Float>(random);
    BigInteger expected;
    std::array<ExactSum, 3> parts;
    for (const Float term : terms) {
      expected.add(term);
      parts[random() % parts.size()].add(term);
    }
    ExactSum merged;
    for (const ExactSum& part : parts) merged.add(part);
    for (const ExactSum& sum : {sum_of(terms), merged}) {
      REQUIRE(bits_of(sum.to_double()) == bits_of(expected.nearest<double>()));
      REQUIRE(bits_of(sum.to_float()) == bits_of(expected.nearest<float>()));
    }
  }
}

}  // namespace

TEST_SUITE("scheduler") {
  TEST_CASE("sums of doubles agree with big integers") { check_random_sums<double>(); }

  TEST_CASE("sums of floats agree with big integers") { check_random_sums<float>(); }

  TEST_CASE("a sum stays exact while its blocks change their size and spread") {
    for (int seed = 0; seed < 40; ++seed) {
      CAPTURE(seed);
      std::mt19937_64 random(seed);
      const auto below = [&](int n) { return static_cast<int>(random() % n); };
      // The smallest of these leave no room for the last limbs.
      const int top = std::array{0, 900, -880, -930}[seed % 4];
      ExactSum sum;
      ExactSum one_by_one;
      for (int phase = 0; phase < 8; ++phase) {
        const int spread = 1 + below(200);
        const int largest = top - below(12);
        for (int block = below(2) == 0 ? 3 : 80; block > 0; --block) {
          std::vector<double> terms(16 + below(20));
          for (double& term : terms) {
            term = std::ldexp(static_cast<double>(static_cast<int64_t>(random())),
                              largest - 63 - below(spread));
            one_by_one.add(-term);
          }
          sum.add(terms.data(), std::ssize(terms));
        }
      }
      // A lost bit of any size would be left over.
      sum.add(one_by_one);
      REQUIRE(sum.to_double() == 0);
    }
  }

  TEST_CASE("a sum is rounded once, to nearest even") {
    CHECK(sum_of({1, 0x1p-53}).to_double() == 1);
    CHECK(sum_of({1, 0x1p-53, kSmallest}).to_double() == 1 + 0x1p-52);
    CHECK(sum_of({1 + 0x1p-52, 0x1p-53}).to_double() == 1 + 0x1p-51);
    CHECK(sum_of({-1 - 0x1p-52, -0x1p-53, kSmallest}).to_double() == -1 - 0x1p-52);
    CHECK(sum_of({1, 0x1p-24}).to_float() == 1);
    CHECK(sum_of({1, 0x1p-24, 0x1p-200}).to_float() == 1 + 0x1p-23F);
    CHECK(sum_of({0x1p-150}).to_float() == 0);
    CHECK(sum_of({0x1p-150, kSmallest}).to_float() == 0x1p-149F);
  }

  TEST_CASE("only the final sum can overflow") {
    CHECK(sum_of({kLargest, kLargest, kSmallest, -kLargest, -kLargest}).to_double() == kSmallest);
    CHECK(sum_of({kLargest, 0x1p970, -kSmallest}).to_double() == kLargest);
    CHECK(sum_of({kLargest, 0x1p970}).to_double() == kInfinity);
    CHECK(sum_of({-1e39}).to_float() == -kInfinity);
  }

  TEST_CASE("infinities, NaN and zeros") {
    const double nan = std::numeric_limits<double>::quiet_NaN();
    CHECK(sum_of({kLargest, kLargest, -kInfinity}).to_double() == -kInfinity);
    CHECK(sum_of<float>({1, HUGE_VALF}).to_float() == kInfinity);
    CHECK(bits_of(sum_of({1, -nan, kInfinity}).to_double()) == bits_of(nan));
    CHECK(bits_of(sum_of({-0.0, -0.0}).to_double()) == 0);
    CHECK(bits_of(sum_of({-3, 3}).to_float()) == 0);

    ExactSum sum = sum_of({5, kInfinity});
    sum.add(sum_of({-kInfinity}));
    CHECK(bits_of(sum.to_float()) == bits_of(nan));
    sum.clear();
    CHECK(bits_of(sum.to_double()) == 0);
  }

  TEST_CASE("long sums lose no carries") {
    const double term = -0x1.fffffffffffffp+1;
    const std::vector<double> terms(1'000'003, term);
    ExactSum sum;
    for (int i = 0; i < 5; ++i) sum.add(terms.data(), std::ssize(terms));
    CHECK(sum.to_double() == term * 5'000'015);
    for (int i = 0; i < 70; ++i) sum.add(sum);
    CHECK(sum.to_double() == term * 5'000'015 * 0x1p70);
  }
}

}  // namespace fencil::test
