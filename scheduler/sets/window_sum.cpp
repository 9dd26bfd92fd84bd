#include "scheduler/sets/window_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "scheduler/sets/cpu_clones.hpp"

namespace fencil {
namespace {

// The first word of a sum is its window w, with two flags for infinities. The highest limb then
// counts in units of 2^(32 w - 1010), so that the lowest limb of window 0 counts the least double.
// Every operation on a term is exact, so the rounding mode does not matter.
constexpr int64_t kWindowMask = 63;
constexpr int64_t kAbove = 64;
constexpr int64_t kBelow = 128;
constexpr int64_t kNonFiniteField = 2047;
constexpr double kLimbBase = 0x1p32;

[[gnu::always_inline]] inline int64_t exponent_field(double term) {
  return static_cast<int64_t>(std::bit_cast<uint64_t>(term) << 1 >> 53);
}

/// The lowest window that holds a term with this exponent.
[[gnu::always_inline]] inline int64_t window_for(int64_t field) {
  return static_cast<int64_t>(static_cast<uint64_t>(std::max<int64_t>(field - 13, 0)) >> 5);
}

[[gnu::always_inline]] inline double scale_of(int64_t head) {
  return std::bit_cast<double>((1023 + 1010 - 32 * (head & kWindowMask)) << 52);
}

/// Takes the whole part out of `rest`, and moves the next digits up into its place.
[[gnu::always_inline]] inline int64_t next_limb(double& rest) {
  // Adding this puts a whole number into the low bits, which every kind of vector can do.
  constexpr double kWhole = 0x1.8p52;
  const double whole = std::trunc(rest);
  rest = (rest - whole) * kLimbBase;
  return std::bit_cast<int64_t>(whole + kWhole) - std::bit_cast<int64_t>(kWhole);
}

struct OneSum {
  int64_t head;
  int64_t high;
  int64_t middle;
  int64_t low;

  [[gnu::always_inline]] void raise_to(int64_t window) {
    const int64_t steps = std::max<int64_t>(window - (head & kWindowMask), 0);
    // Masks keep this in vectors, where a chain of choices would become a jump table.
    const auto after = [steps](int64_t count) { return -static_cast<int64_t>(steps == count); };
    low = (low & after(0)) | (middle & after(1)) | (high & after(2));
    middle = (middle & after(0)) | (high & after(1));
    high &= after(0);
    head += steps;
  }

  /// The term must fit the window.
  [[gnu::always_inline]] void add_fitting(double term) {
    double rest = term * scale_of(head);
    high += next_limb(rest);
    middle += next_limb(rest);
    low += next_limb(rest);
  }

  [[gnu::always_inline]] void add(double term) {
    const bool is_finite = exponent_field(term) != kNonFiniteField;
    const double finite = is_finite ? term : 0;
    raise_to(window_for(exponent_field(finite)));
    head |= is_finite ? 0 : (term < 0 ? 0 : kAbove) | (term > 0 ? 0 : kBelow);
    add_fitting(finite);
  }
};

[[gnu::always_inline]] inline OneSum load_sum(WindowSums sums, int64_t n) {
  const int64_t* at = sums.words + n;
  return {at[0], at[sums.stride], at[2 * sums.stride], at[3 * sums.stride]};
}

[[gnu::always_inline]] inline void store_sum(WindowSums sums, int64_t n, OneSum sum) {
  int64_t* at = sums.words + n;
  at[0] = sum.head;
  at[sums.stride] = sum.high;
  at[2 * sums.stride] = sum.middle;
  at[3 * sums.stride] = sum.low;
}

FENCIL_CPU_CLONES void add_pairwise(int64_t* __restrict heads, int64_t* __restrict highs,
                                    int64_t* __restrict middles, int64_t* __restrict lows,
                                    const double* __restrict terms, int64_t count) {
  int64_t misfits = 0;
  for (int64_t n = 0; n < count; ++n)
    misfits |= std::abs(terms[n]) * scale_of(heads[n]) < kLimbBase ? 0 : 1;
  const auto update = [&](int64_t n, bool fits) __attribute__((always_inline)) {
    OneSum sum{heads[n], highs[n], middles[n], lows[n]};
    fits ? sum.add_fitting(terms[n]) : sum.add(terms[n]);
    if (!fits) heads[n] = sum.head;
    highs[n] = sum.high;
    middles[n] = sum.middle;
    lows[n] = sum.low;
  };
  if (misfits == 0) {
    for (int64_t n = 0; n < count; ++n) update(n, true);
  } else {
    for (int64_t n = 0; n < count; ++n) update(n, false);
  }
}

FENCIL_CPU_CLONES void add_one(WindowSums sums, double term) {
  OneSum sum = load_sum(sums, 0);
  sum.add(term);
  store_sum(sums, 0, sum);
}

FENCIL_CPU_CLONES void add_together(WindowSums sums, const double* terms, int64_t count) {
  int64_t largest = 0;
  for (int64_t n = 0; n < count; ++n) largest = std::max(largest, exponent_field(terms[n]));
  OneSum sum = load_sum(sums, 0);
  if (largest == kNonFiniteField) {
    for (int64_t n = 0; n < count; ++n) sum.add(terms[n]);
  } else {
    sum.raise_to(window_for(largest));
    for (int64_t n = 0; n < count; ++n) sum.add_fitting(terms[n]);
  }
  store_sum(sums, 0, sum);
}

}  // namespace

void WindowSums::add_to_each(const double* terms, int64_t count) const {
  add_pairwise(words, words + stride, words + 2 * stride, words + 3 * stride, terms, count);
}

void WindowSums::add_to_first(const double* terms, int64_t count) const {
  add_together(*this, terms, count);
}

void WindowSums::add_to_first(double term) const { add_one(*this, term); }

void WindowSums::merge(WindowSums other, int64_t count) const {
  for (int64_t n = 0; n < count; ++n) {
    OneSum a = load_sum(*this, n);
    OneSum b = load_sum(other, n);
    a.raise_to(b.head & kWindowMask);
    b.raise_to(a.head & kWindowMask);
    store_sum(*this, n, {a.head | b.head, a.high + b.high, a.middle + b.middle, a.low + b.low});
  }
}

double WindowSums::first() const {
  using Limits = std::numeric_limits<double>;
  const auto [head, high, middle, low] = load_sum(*this, 0);
  if ((head & kAbove) != 0) return (head & kBelow) != 0 ? Limits::quiet_NaN() : Limits::infinity();
  if ((head & kBelow) != 0) return -Limits::infinity();
  constexpr __int128 kBase = __int128{1} << 32;
  const auto total = static_cast<double>((high * kBase + middle) * kBase + low);
  // The unit of the highest limb is a normal number in every window, and that of the lowest is not.
  return total * 0x1p-64 * std::bit_cast<double>((1023 - 1010 + 32 * head) << 52);
}

}  // namespace fencil
