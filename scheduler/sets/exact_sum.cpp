// A position counts bits from 2^-1074, the least that a double has.
#include "scheduler/sets/exact_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "scheduler/sets/cpu_clones.hpp"
#include "scheduler/sets/float_mode.hpp"
#include "scheduler/sets/lanes.hpp"

namespace fencil {
namespace {

constexpr int kDigitBits = 32;
/// The number of terms after which carries are passed on. A term or a window's sum adds less than
/// 2^94 to a digit, so this many leave the digit far below 2^127.
constexpr int64_t kTermsPerCarry = int64_t{1} << 20;

template <class Float>
struct Format {
  using Limits = std::numeric_limits<Float>;
  using Bits = std::conditional_t<sizeof(Float) == 8, uint64_t, uint32_t>;

  static constexpr int kFractionBits = Limits::digits - 1;
  static constexpr int kSignBit = 8 * sizeof(Float) - 1;
  static constexpr uint64_t kNonFiniteExponent = 2 * Limits::max_exponent - 1;
  /// The position of the smallest subnormal.
  static constexpr int kLowestPosition = 1074 + Limits::min_exponent - Limits::digits;
};

/// Where a term goes, by its sign and exponent bits. Looking this up is faster than working it out.
template <class Float>
struct Placement {
  using F = Format<Float>;
  static constexpr uint64_t kKeys = 2 * (F::kNonFiniteExponent + 1);

  /// Subtracting this from the bits of a term gives its significand.
  std::array<uint64_t, kKeys> excess{};
  /// The sign times the weight of the last bit within its digit. Zero for infinities and NaN.
  std::array<int64_t, kKeys> factor{};
  std::array<uint8_t, kKeys> digit{};

  constexpr Placement() {
    for (uint64_t key = 0; key < kKeys; ++key) {
      const uint64_t exponent = key & F::kNonFiniteExponent;
      if (exponent == F::kNonFiniteExponent) continue;
      const uint64_t implicit_bit = exponent != 0 ? 1 : 0;
      const uint64_t position = exponent - implicit_bit + F::kLowestPosition;
      const int64_t sign = key < kKeys / 2 ? 1 : -1;
      excess[key] = (key - implicit_bit) << F::kFractionBits;
      factor[key] = sign << (position % kDigitBits);
      digit[key] = position / kDigitBits;
    }
  }
};

template <class Float>
constexpr Placement<Float> kPlacement;

template <size_t N>
void propagate_carries(std::array<__int128, N>& digits) {
  for (size_t i = 0; i + 1 < N; ++i) {
    digits[i + 1] += digits[i] >> kDigitBits;
    digits[i] &= (int64_t{1} << kDigitBits) - 1;
  }
}

int bit_width(unsigned __int128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                    : std::bit_width(static_cast<uint64_t>(value)));
}

/// The encoding of the Float nearest to a number that is not negative and has no pending carries.
template <class Float, size_t N>
uint64_t encode_nearest(const std::array<__int128, N>& digits) {
  using F = Format<Float>;
  // `head` gets more leading bits than a Float has, or all bits if there are fewer.
  unsigned __int128 head = 0;
  int unread = N;
  while (unread > 0 && head >> 64 == 0) head = head << kDigitBits | digits[--unread];
  const bool has_tail =
      std::any_of(digits.begin(), digits.begin() + unread, [](__int128 d) { return d != 0; });

  const int head_position = unread * kDigitBits;
  const int ulp_position =
      std::max(head_position + bit_width(head) - F::Limits::digits, F::kLowestPosition);
  const int dropped = ulp_position - head_position;
  if (dropped > bit_width(head)) return 0;
  auto significand = static_cast<uint64_t>(head >> dropped);
  if (dropped > 0) {
    const auto half = static_cast<unsigned __int128>(1) << (dropped - 1);
    const auto rest = head & (2 * half - 1);
    if (rest > half || (rest == half && (has_tail || significand % 2 == 1))) ++significand;
  }
  // The leading bit of the significand, and a carry out of it, count into the exponent.
  const uint64_t exponent = ulp_position - F::kLowestPosition;
  return std::min((exponent << F::kFractionBits) + significand,
                  F::kNonFiniteExponent << F::kFractionBits);
}

/// A block of terms is summed in vectors, as two limbs of this many bits below its largest term.
constexpr int kLimbBits = 51;
/// The sum of this many limbs fits an int64.
constexpr int64_t kBlockTerms = 2048;

/// The next block may have terms that are so many binades larger, and still takes one pass.
constexpr int64_t kHeadroom = 4;
/// After so many blocks in a row that have not needed their last limb, the next is tried without
/// it.
constexpr int64_t kBlocksToDropLimb = 64;

/// A single pass cuts each term into at most so many limbs.
constexpr int kMostLimbs = 4;

/// The position of limb `n` of terms whose exponent fields are at most `top`.
int64_t position_of_limb(int64_t top, int n) { return top + 1 - n * (kLimbBits + 1); }

/// Whether there are rounders for so many limbs of terms whose exponent fields are at most `top`.
bool has_limbs(int64_t top, int limbs = 2) {
  return position_of_limb(top, limbs - 1) >= 0 &&
         std::cmp_less(top + 3, Format<double>::kNonFiniteExponent);
}

struct BlockSum {
  /// The upper limb comes first.
  std::array<int64_t, kMostLimbs> limbs{};
  /// The largest exponent field among what is left of the terms, or -1 if nothing is.
  int64_t next = -1;
};

[[gnu::always_inline]] inline int64_t magnitude_of(double term) {
  return std::bit_cast<int64_t>(term) & INT64_MAX;
}

[[gnu::always_inline]] inline int64_t exponent_field_of(int64_t magnitude) {
  return magnitude == 0 ? -1 : magnitude >> 52;
}

FENCIL_CPU_CLONES int64_t largest_exponent(const double* terms, int64_t count) {
  int64_t largest = 0;
  for (int64_t i = 0; i < count; ++i) largest = std::max(largest, magnitude_of(terms[i]));
  return exponent_field_of(largest);
}

/// Adding a term to this rounds it to the constant's last bit, and leaves limb `n` in the low bits
/// of the sum. It is for terms whose exponent fields are at most `top`.
[[gnu::always_inline]] inline double rounder_for(int64_t top, int n) {
  return std::bit_cast<double>((position_of_limb(top, n) + 1) << 52 | int64_t{1} << 51);
}

/// Sums the two limbs of the terms, and leaves the rest of each term in `rests`.
FENCIL_CPU_CLONES BlockSum sum_limbs(const double* __restrict terms, int64_t count, int64_t top,
                                     double* __restrict rests) {
  const double upper = rounder_for(top, 0);
  const double lower = rounder_for(top, 1);
  uint64_t high = 0 - count * std::bit_cast<uint64_t>(upper);
  uint64_t low = 0 - count * std::bit_cast<uint64_t>(lower);
  int64_t largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double first = terms[i] + upper;
    const double rest = terms[i] - (first - upper);
    const double second = rest + lower;
    high += std::bit_cast<uint64_t>(first);
    low += std::bit_cast<uint64_t>(second);
    rests[i] = rest - (second - lower);
    largest = std::max(largest, magnitude_of(rests[i]));
  }
  return {{static_cast<int64_t>(high), static_cast<int64_t>(low)}, exponent_field_of(largest)};
}

template <int kLimbs>
[[gnu::always_inline]] inline BlockSum try_limbs(const double* terms, int64_t count, int64_t top) {
  using namespace lanes;
  std::array<double, kLimbs> rounders;
  for (int n = 0; n < kLimbs; ++n) rounders[n] = rounder_for(top, n);
  // A template argument would lose the vector type.
  Bits limbs[kLimbs]{};  // NOLINT(modernize-avoid-c-arrays)
  Bits changed{};
  Bits rests{};
  const auto add = [&](const Reals& term) __attribute__((always_inline)) {
    Reals rest = term;
#pragma GCC unroll 4
    for (int n = 0; n < kLimbs; ++n) {
      const Reals rounded = rest + rounders[n];
      limbs[n] += reinterpret_cast<Bits>(rounded);
      // A term that is too large changes the sign or the exponent of the constant.
      if (n == 0) changed |= reinterpret_cast<Bits>(rounded) ^ std::bit_cast<uint64_t>(rounders[0]);
      if (n + 1 < kLimbs) {
        rest -= rounded - rounders[n];
      } else {
        rests |= reinterpret_cast<Bits>(rest) ^ reinterpret_cast<Bits>(rounded - rounders[n]);
      }
    }
  };
  Reals term;
  int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    fetch(terms + done + kTermsAhead);
    std::memcpy(&term, terms + done, sizeof term);
    add(term);
  }
  // The last vector overlaps the one before, whose lanes count as 0.
  std::memcpy(&term, terms + count - kLanes, sizeof term);
  add(reinterpret_cast<Reals>(reinterpret_cast<Words>(term) & (kNumbers >= done + kLanes - count)));
  done += kLanes;

  BlockSum sum{{}, -1};
  for (int n = 0; n < kLimbs; ++n) {
    uint64_t total = 0 - done * std::bit_cast<uint64_t>(rounders[n]);
    for (int lane = 0; lane < kLanes; ++lane) total += limbs[n][lane];
    sum.limbs[n] = static_cast<int64_t>(total);
  }
  const Bits faults = changed >> 52 | rests << 1;
  uint64_t any = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes; ++lane) any |= faults[lane];
  sum.next = any == 0 ? -1 : top;
  return sum;
}

/// Sums `limbs` limbs in a single pass, for at least one vector of terms and a `top` that is only a
/// guess. `next` is -1 if the limbs have held all terms whole.
FENCIL_CPU_CLONES BlockSum try_limbs(const double* terms, int64_t count, int64_t top, int limbs) {
  switch (limbs) {
    case 2: return try_limbs<2>(terms, count, top);
    case 3: return try_limbs<3>(terms, count, top);
    default: return try_limbs<kMostLimbs>(terms, count, top);
  }
}

}  // namespace

template <class Float>
[[gnu::always_inline]] inline void ExactSum::deposit(Digits& digits, Float term) {
  const Placement<Float>& placement = kPlacement<Float>;
  const uint64_t bits = std::bit_cast<typename Format<Float>::Bits>(term);
  const uint64_t key = bits >> Format<Float>::kFractionBits;
  if (placement.factor[key] == 0) [[unlikely]] {
    non_finite_ += term;
    return;
  }
  const auto significand = static_cast<int64_t>(bits - placement.excess[key]);
  digits[placement.digit[key]] += static_cast<__int128>(significand) * placement.factor[key];
}

template <class Float>
void ExactSum::add_all(const Float* terms, int64_t count) {
  while (count > 0) {
    const int64_t batch = std::min(count, kTermsPerCarry - terms_since_carry_);
    for (int64_t i = 0; i + 1 < batch; i += 2) {
      deposit(lanes_[0], terms[i]);
      deposit(lanes_[1], terms[i + 1]);
    }
    if (batch % 2 == 1) deposit(lanes_[0], terms[batch - 1]);
    terms += batch;
    count -= batch;
    terms_since_carry_ += batch;
    if (terms_since_carry_ == kTermsPerCarry) reset_to(total());
  }
}

template <class Float>
Float ExactSum::rounded() const {
  using F = Format<Float>;
  // Which NaN an addition returns depends on the order of its operands.
  if (std::isnan(non_finite_)) return F::Limits::quiet_NaN();
  if (std::isinf(non_finite_)) return static_cast<Float>(non_finite_);
  Digits digits = total();
  const uint64_t negative = digits.back() < 0 ? 1 : 0;
  if (negative) {
    for (__int128& digit : digits) digit = -digit;
    propagate_carries(digits);
  }
  const uint64_t bits = negative << F::kSignBit | encode_nearest<Float>(digits);
  return std::bit_cast<Float>(static_cast<F::Bits>(bits));
}

ExactSum::Digits ExactSum::total() const {
  Digits digits;
  for (size_t i = 0; i < digits.size(); ++i) digits[i] = lanes_[0][i] + lanes_[1][i];
  propagate_carries(digits);
  return digits;
}

void ExactSum::reset_to(const Digits& digits) {
  lanes_ = {digits, Digits{}};
  terms_since_carry_ = 0;
}

void ExactSum::add(double term) { add_all(&term, 1); }

void ExactSum::add(const double* terms, int64_t count) {
  const DefaultFloatMode mode;
  for (int64_t first = 0; first < count; first += kBlockTerms)
    add_block(terms + first, std::min(kBlockTerms, count - first));
}

void ExactSum::add(const float* terms, int64_t count) {
  const DefaultFloatMode mode;
  std::array<double, kBlockTerms> wide;
  for (int64_t first = 0; first < count; first += kBlockTerms) {
    const int64_t batch = std::min(kBlockTerms, count - first);
    std::copy_n(terms + first, batch, wide.begin());
    add_block(wide.data(), batch);
  }
}

void ExactSum::deposit_limbs(std::span<const int64_t> limbs, int64_t top) {
  if (terms_since_carry_ + std::ssize(limbs) >= kTermsPerCarry) reset_to(total());
  terms_since_carry_ += std::ssize(limbs);
  for (int n = 0; n < std::ssize(limbs); ++n) {
    const int64_t position = position_of_limb(top, n);
    lanes_[0][position / kDigitBits] +=
        static_cast<__int128>(limbs[n]) * (int64_t{1} << position % kDigitBits);
  }
}

bool ExactSum::expects_two_limbs() const { return likely_limbs_ == 2 && has_limbs(likely_top_); }

std::array<double, 2> ExactSum::rounders() const {
  if (!expects_two_limbs()) return {0.0, 0.0};
  return {rounder_for(likely_top_, 0), rounder_for(likely_top_, 1)};
}

bool ExactSum::add_limbs(int64_t high, int64_t low, int64_t count) {
  if (!expects_two_limbs() || count > kBlockTerms || !DefaultFloatMode::is_in_force()) return false;
  deposit_limbs(std::array{high, low}, likely_top_);
  return true;
}

void ExactSum::add_block(const double* terms, int64_t count) {
  if (count < 16) {
    add_all(terms, count);
    return;
  }
  if (likely_limbs_ <= kMostLimbs && has_limbs(likely_top_, likely_limbs_)) {
    if (const BlockSum sum = try_limbs(terms, count, likely_top_, likely_limbs_); sum.next < 0) {
      deposit_limbs(std::span(sum.limbs).first(likely_limbs_), likely_top_);
      blocks_with_spare_limb_ = sum.limbs[likely_limbs_ - 1] == 0 ? blocks_with_spare_limb_ + 1 : 0;
      if (likely_limbs_ > 2 && blocks_with_spare_limb_ >= kBlocksToDropLimb) {
        --likely_limbs_;
        blocks_with_spare_limb_ = 0;
      }
      return;
    }
  }
  int64_t top = largest_exponent(terms, count);
  likely_top_ = top + kHeadroom;
  likely_limbs_ = 2;
  blocks_with_spare_limb_ = 0;
  alignas(64) std::array<std::array<double, kBlockTerms>, 2> rests;
  // Terms that are spread over many binades are quicker one by one.
  for (int pass = 0; pass < 6 && has_limbs(top); ++pass) {
    const BlockSum sum = sum_limbs(terms, count, top, rests[pass % 2].data());
    deposit_limbs(std::span(sum.limbs).first(2), top);
    // The guess must reach down to the last limb that holds something.
    const int64_t lowest = position_of_limb(top, sum.limbs[1] != 0 ? 1 : 0);
    while (pass > 0 && position_of_limb(likely_top_, likely_limbs_ - 1) > lowest) ++likely_limbs_;
    terms = rests[pass % 2].data();
    top = sum.next;
  }
  if (top < 0) return;
  likely_top_ = 0;
  add_all(terms, count);
}

void ExactSum::add(const ExactSum& other) {
  const Digits digits = other.total();
  for (size_t i = 0; i < digits.size(); ++i) lanes_[0][i] += digits[i];
  non_finite_ += other.non_finite_;
  reset_to(total());
}

void ExactSum::clear() { *this = ExactSum(); }

double ExactSum::to_double() const { return rounded<double>(); }
float ExactSum::to_float() const { return rounded<float>(); }

}  // namespace fencil
