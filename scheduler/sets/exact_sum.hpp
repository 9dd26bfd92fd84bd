// A floating-point sum that does not depend on the order of its terms, because it never rounds
// until it is read. This is what makes a fold the same for every partition.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace fencil {

class ExactSum {
 public:
  void add(double term);
  void add(const double* terms, int64_t count);
  void add(const float* terms, int64_t count);
  void add(const ExactSum& other);
  /// A kernel may cut terms into limbs by itself (jit/emit/limb_sum.hpp). It uses these constants,
  /// which suit terms like the last ones. They are zero if no constants suited those.
  std::array<double, 2> rounders() const;
  /// Adds the sums of the upper and the lower limbs, which have held `count` terms whole. Returns
  /// false and adds nothing if the sums cannot be trusted.
  bool add_limbs(int64_t high, int64_t low, int64_t count);
  /// Resets the sum to zero, without allocating.
  void clear();

  /// Returns the sum, rounded once to nearest even. Infinities and NaN behave as in IEEE 754; a
  /// zero sum is +0.
  double to_double() const;
  float to_float() const;

 private:
  /// A fixed-point number. Digit i weighs 2^(32 i - 1074), and its upper bits hold carries that
  /// have not been passed on yet.
  using Digits = std::array<__int128, 66>;

  template <class Float>
  void deposit(Digits& digits, Float term);
  template <class Float>
  void add_all(const Float* terms, int64_t count);
  void deposit_limbs(std::span<const int64_t> limbs, int64_t top);
  bool expects_two_limbs() const;
  void add_block(const double* terms, int64_t count);
  template <class Float>
  Float rounded() const;
  /// Returns the sum of both lanes with the carries passed on. Every digit but the top one is then
  /// in [0, 2^32), so the top one has the sign.
  Digits total() const;
  void reset_to(const Digits& digits);

  /// Two partial sums, which take the terms in turn. Consecutive terms mostly add to the same
  /// digit, and with one sum would wait for each other's stores. The alignment keeps the sums of
  /// two workers out of one cache line.
  alignas(64) std::array<Digits, 2> lanes_{};
  int64_t terms_since_carry_ = 0;
  /// A guess at the largest exponent field of the next block of terms, which saves a pass over it.
  int64_t likely_top_ = 0;
  /// A guess at the number of limbs that hold those terms whole.
  int likely_limbs_ = 2;
  int64_t blocks_with_spare_limb_ = 0;
  /// The IEEE sum of the infinite and NaN terms alone.
  double non_finite_ = 0;
};

}  // namespace fencil
