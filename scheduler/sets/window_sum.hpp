// Floating-point sums that do not depend on the order of their terms, and are small enough that
// every element of a field can have one.
//
// The binary digits of all doubles are cut into limbs of 32 bits, at fixed places. A sum keeps a
// window of three limbs, of which the highest holds the first digit of the largest term. Each limb
// adds up its own digits of every term, exactly and with no carry, and the digits below the window
// are dropped. So a term counts down to at least 2^-64 of the largest one, and the window can move
// up at any time and lose only what would have been dropped anyway.
#pragma once

#include <cstdint>

namespace fencil {

/// A view of consecutive sums. Each has kWords words, which lie `stride` words apart. Zeros are an
/// empty sum.
struct WindowSums {
  static constexpr int kWords = 4;
  /// A limb could overflow with this many terms in one sum.
  static constexpr int64_t kMostTerms = int64_t{1} << 31;

  int64_t* words = nullptr;
  int64_t stride = 1;

  // The thread must be in the DefaultFloatMode while it adds terms.

  /// Adds term n of each row to sum n. The rows start `row_stride` terms apart.
  void add_to_each(const double* terms, int64_t count, int64_t rows = 1,
                   int64_t row_stride = 0) const;
  void add_to_first(const double* terms, int64_t count, int64_t rows = 1,
                    int64_t row_stride = 0) const;
  /// Adds term n to the sum `which[n]`.
  void add_to_chosen(const int64_t* which, const double* terms, int64_t count) const;
  /// Adds sum n of `other` to sum n.
  void merge(WindowSums other, int64_t count) const;
  /// Writes the sums, each to within an ulp. Infinities and NaN behave as in IEEE 754; a zero is
  /// +0.
  void read(double* totals, int64_t count) const;
};

}  // namespace fencil
