#include "scheduler/sets/window_sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "scheduler/sets/cpu_clones.hpp"
#include "scheduler/sets/lanes.hpp"

namespace fencil {
namespace {

// The first word of a sum is its window w, with two flags for infinities. The highest limb then
// counts in units of 2^(32 w - 1010), so that the lowest limb of window 0 counts the least double.
constexpr int64_t kWindowMask = 63;
constexpr int64_t kAbove = 64;
constexpr int64_t kBelow = 128;
constexpr int64_t kNonFiniteField = 2047;
/// A term fits a window if it is less than half of the next higher unit, since it then rounds to 0
/// there.
constexpr double kLimit = 0x1p31;
/// Adding one of these rounds a number to the unit of a limb, and leaves the limb in the low bits.
constexpr std::array kRounders = {0x1.8p52, 0x1.8p20, 0x1.8p-12};

/// The loops in vectors scale their terms down by this as well. A term then fits if it is below 2,
/// which one bit of its exponent tells. The scale of the last window would be subnormal.
constexpr int kQuickShift = 30;
constexpr int64_t kMisfitBit = int64_t{1} << 62;
constexpr std::array kQuickRounders = {0x1.8p22, 0x1.8p-10, 0x1.8p-42};

using namespace lanes;

[[gnu::always_inline]] inline int64_t exponent_field(double term) {
  return static_cast<int64_t>(std::bit_cast<uint64_t>(term) << 1 >> 53);
}

/// The lowest window that holds a term with this exponent.
[[gnu::always_inline]] inline int64_t window_for(int64_t field) {
  return static_cast<int64_t>(static_cast<uint64_t>(std::max<int64_t>(field - 12, 0)) >> 5);
}

[[gnu::always_inline]] inline double scale_of(int64_t head) {
  return std::bit_cast<double>((1023 + 1010 - 32 * (head & kWindowMask)) << 52);
}

/// Takes limb `n` out of `rest`.
[[gnu::always_inline]] inline int64_t take_limb(double& rest, int n) {
  const double rounded = rest + kRounders[n];
  rest -= rounded - kRounders[n];
  return std::bit_cast<int64_t>(rounded) - std::bit_cast<int64_t>(kRounders[n]);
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
    high += take_limb(rest, 0);
    middle += take_limb(rest, 1);
    low += take_limb(rest, 2);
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

struct Rows {
  const double* terms;
  int64_t count;
  int64_t stride;
};

/// The limbs of some terms in each lane, before they are added to their sums.
struct Quick {
  /// The scale is NaN for the last window, so that no term fits.
  [[gnu::always_inline]] void start(const Words& heads, const Words& wanted) {
    const Words windows = heads & kWindowMask;
    scale = reinterpret_cast<Reals>(
        ((1023 + 1010 - kQuickShift - 32 * windows) << 52 | (windows == kWindowMask)) & wanted);
  }

  [[gnu::always_inline]] void add(const double* terms) {
    Reals rest;
    std::memcpy(&rest, terms, sizeof rest);
    rest *= scale;
    seen |= reinterpret_cast<Words>(rest);
#pragma GCC unroll 3
    for (int n = 0; n < 3; ++n) {
      const Reals rounded = rest + kQuickRounders[n];
      rest -= rounded - kQuickRounders[n];
      limbs[n] += reinterpret_cast<Bits>(rounded);
    }
  }

  /// Takes the rounders out of the limbs, and returns whether all terms have fit.
  [[gnu::always_inline]] bool finish(int64_t count) {
#pragma GCC unroll 3
    for (int n = 0; n < 3; ++n) limbs[n] -= count * std::bit_cast<uint64_t>(kQuickRounders[n]);
    int64_t any = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) any |= seen[lane];
    return (any & kMisfitBit) == 0;
  }

  Reals scale;
  Words seen;
  Bits limbs[3];  // NOLINT(modernize-avoid-c-arrays): a template would lose the vector type
};

/// Adds the rows to the kLanes sums from `first` on, which stay in registers meanwhile. Only the
/// lanes in `wanted` count. If a term does not fit its window, nothing is added, and the
/// result is false.
[[gnu::always_inline]] inline bool add_lanes(WindowSums sums, int64_t first, Rows rows,
                                             const Words& wanted) {
  const auto plane = [&](int n) { return sums.words + n * sums.stride + first; };
  Words heads;
  std::memcpy(&heads, plane(0), sizeof heads);
  Quick quick{};
  quick.start(heads, wanted);
  // Short rows are followed by more such rows, which are fetched in the order of their addresses.
  // A row that lies far from the others goes on by itself.
  const bool are_near = rows.stride < kTermsAhead;
  const double* ahead = rows.terms + (are_near ? rows.count * (rows.stride + first) : first) +
                        (rows.count == 1 ? kTermsAhead : 6 * kLanes);
  for (int64_t r = 0; r < rows.count; ++r) {
    fetch(ahead + r * (are_near ? kLanes : rows.stride));
    quick.add(rows.terms + r * rows.stride + first);
  }
  if (!quick.finish(rows.count)) return false;
#pragma GCC unroll 3
  for (int n = 0; n < 3; ++n) {
    Bits total;
    std::memcpy(&total, plane(n + 1), sizeof total);
    total += quick.limbs[n];
    std::memcpy(plane(n + 1), &total, sizeof total);
  }
  return true;
}

/// Raises the windows of kLanes sums, so that their finite terms fit.
[[gnu::always_inline]] inline void raise_lanes(WindowSums sums, int64_t first, Rows rows) {
  std::array<int64_t, kLanes> fields{};
  for (int64_t r = 0; r < rows.count; ++r) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t field = exponent_field(rows.terms[r * rows.stride + first + lane]);
      fields[lane] = std::max(fields[lane], field == kNonFiniteField ? 0 : field);
    }
  }
  std::array<std::array<int64_t, kLanes>, WindowSums::kWords> own;
  const auto plane = [&](int n) { return sums.words + n * sums.stride + first; };
  for (int n = 0; n < WindowSums::kWords; ++n) std::memcpy(&own[n], plane(n), sizeof own[n]);
  for (int lane = 0; lane < kLanes; ++lane) {
    OneSum sum{own[0][lane], own[1][lane], own[2][lane], own[3][lane]};
    sum.raise_to(window_for(fields[lane]));
    own[0][lane] = sum.head;
    own[1][lane] = sum.high;
    own[2][lane] = sum.middle;
    own[3][lane] = sum.low;
  }
  for (int n = 0; n < WindowSums::kWords; ++n) std::memcpy(plane(n), &own[n], sizeof own[n]);
}

FENCIL_CPU_CLONES void add_columns(WindowSums sums, int64_t count, Rows rows) {
  for (int64_t done = 0; done < count; done += kLanes) {
    if (count >= kLanes) {
      // The last vector may overlap the one before.
      const int64_t first = std::min(done, count - kLanes);
      const Words wanted = kNumbers >= done - first;
      if (add_lanes(sums, first, rows, wanted)) continue;
      raise_lanes(sums, first, rows);
      if (add_lanes(sums, first, rows, wanted)) continue;
    }
    for (int64_t n = done; n < std::min(done + kLanes, count); ++n) {
      OneSum sum = load_sum(sums, n);
      for (int64_t r = 0; r < rows.count; ++r) sum.add(rows.terms[r * rows.stride + n]);
      store_sum(sums, n, sum);
    }
  }
}

FENCIL_CPU_CLONES void add_scattered(WindowSums sums, const int64_t* which, const double* terms,
                                     int64_t count) {
  for (int64_t n = 0; n < count; ++n) {
    OneSum sum = load_sum(sums, which[n]);
    std::abs(terms[n] * scale_of(sum.head)) < kLimit ? sum.add_fitting(terms[n])
                                                     : sum.add(terms[n]);
    store_sum(sums, which[n], sum);
  }
}

FENCIL_CPU_CLONES void read_sums(WindowSums sums, double* __restrict totals, int64_t count) {
  using Limits = std::numeric_limits<double>;
  constexpr int64_t kHalf = int64_t{1} << 31;
  for (int64_t n = 0; n < count; ++n) {
    const OneSum sum = load_sum(sums, n);
    // After the carries, the lower limbs are too small to cancel the highest.
    const int64_t middle = sum.middle + ((sum.low + kHalf) >> 32);
    const int64_t high = sum.high + ((middle + kHalf) >> 32);
    const double rest = static_cast<int32_t>(middle) + static_cast<int32_t>(sum.low) * 0x1p-32;
    const double unit = std::bit_cast<double>((1023 - 1010 + 32 * (sum.head & kWindowMask)) << 52);
    const double beyond = ((sum.head & kAbove) != 0 ? Limits::infinity() : 0) -
                          ((sum.head & kBelow) != 0 ? Limits::infinity() : 0);
    const double finite = (static_cast<double>(high) + rest * 0x1p-32) * unit;
    totals[n] = beyond == 0 ? finite : std::isnan(beyond) ? Limits::quiet_NaN() : beyond;
  }
}

/// Adds the first `count` terms of each row to one sum, unless one of them does not fit its window.
/// `count` is a multiple of kLanes.
[[gnu::always_inline]] inline bool add_vectors(OneSum& sum, int64_t count, Rows rows) {
  Quick quick{};
  quick.start(Words{} + sum.head, Words{} - 1);
  const int64_t ahead = rows.count > 1 && count < kTermsAhead ? 4 * rows.stride : kTermsAhead;
  for (int64_t r = 0; r < rows.count; ++r) {
    for (int64_t n = r * rows.stride; n < r * rows.stride + count; n += kLanes) {
      fetch(rows.terms + n + ahead);
      quick.add(rows.terms + n);
    }
  }
  if (!quick.finish(rows.count * (count / kLanes))) return false;
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes; ++lane) {
    sum.high += static_cast<int64_t>(quick.limbs[0][lane]);
    sum.middle += static_cast<int64_t>(quick.limbs[1][lane]);
    sum.low += static_cast<int64_t>(quick.limbs[2][lane]);
  }
  return true;
}

FENCIL_CPU_CLONES void add_together(WindowSums sums, int64_t count, Rows rows) {
  OneSum sum = load_sum(sums, 0);
  const int64_t whole = count / kLanes * kLanes;
  // An empty sum has the lowest window. The first vector tells which one is likely.
  const auto raise_for = [&](int64_t length, int64_t height) __attribute__((always_inline)) {
    int32_t largest = 0;
    for (int64_t r = 0; r < height; ++r) {
      for (int64_t n = r * rows.stride; n < r * rows.stride + length; ++n)
        largest = std::max(largest, static_cast<int32_t>(exponent_field(rows.terms[n])));
    }
    if (largest != kNonFiniteField) sum.raise_to(window_for(largest));
  };
  if (whole > 0 && sum.head == 0) raise_for(kLanes, 1);
  bool have_fit = whole == 0 || add_vectors(sum, whole, rows);
  if (!have_fit) {
    raise_for(whole, rows.count);
    have_fit = add_vectors(sum, whole, rows);
  }
  for (int64_t r = 0; r < rows.count; ++r) {
    for (int64_t n = have_fit ? whole : 0; n < count; ++n) sum.add(rows.terms[r * rows.stride + n]);
  }
  store_sum(sums, 0, sum);
}

}  // namespace

void WindowSums::add_to_each(const double* terms, int64_t count, int64_t rows,
                             int64_t row_stride) const {
  add_columns(*this, count, {terms, rows, row_stride});
}

void WindowSums::add_to_first(const double* terms, int64_t count, int64_t rows,
                              int64_t row_stride) const {
  add_together(*this, count, {terms, rows, row_stride});
}

void WindowSums::add_to_chosen(const int64_t* which, const double* terms, int64_t count) const {
  add_scattered(*this, which, terms, count);
}

void WindowSums::merge(WindowSums other, int64_t count) const {
  for (int64_t n = 0; n < count; ++n) {
    OneSum a = load_sum(*this, n);
    OneSum b = load_sum(other, n);
    if ((b.head | b.high | b.middle | b.low) == 0) continue;
    a.raise_to(b.head & kWindowMask);
    b.raise_to(a.head & kWindowMask);
    store_sum(*this, n, {a.head | b.head, a.high + b.high, a.middle + b.middle, a.low + b.low});
  }
}

void WindowSums::read(double* totals, int64_t count) const { read_sums(*this, totals, count); }

}  // namespace fencil
