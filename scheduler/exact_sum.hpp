// A floating-point sum that does not depend on the order of its terms, because it never rounds until
// it is read. This is what makes a fold the same for every partition.
#pragma once

#include <cstdint>

namespace fencil {

class ExactSum {
 public:
  void add(double term);
  void add(const double* terms, int64_t count);
  void add(const float* terms, int64_t count);
  void add(const ExactSum& other);
  /// Back to the empty sum, without allocating.
  void clear();

  /// Rounded once, to nearest even. Infinities and NaN behave as in IEEE 754; a zero sum is +0.
  double to_double() const;
  float to_float() const;
};

}  // namespace fencil
