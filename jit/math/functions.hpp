// The exp, log and power of float64 that kernels call.
//
// A library takes a slow path for each lane that holds a zero, a NaN or an extreme value. Models
// are full of those, also in the lanes that a branch discards. This code has no branch and no
// table, and gives the same bits for any number of lanes. Its error is below 2 units in the last
// place. It needs fused multiply-adds.
#pragma once

#include <cstdint>

namespace fencil {

enum class Elementary : uint8_t {
  Exp,
  Log,
  /// |x|^y, unless that comes to 0 times infinity.
  Power,
  /// The same, if y is no more in size than kSmallExponent.
  SmallPower,
};

/// The exponent of a power multiplies the error of the logarithm. Up to this one, an ordinary
/// logarithm of the base's fraction is good enough.
inline constexpr double kSmallExponent = 4;

/// The address of a function on vectors of that size, which the CPU must have. The exponents `y`
/// count only for a power.
///
///   Vector single(Vector x, Vector y)
///   Vector pair(Vector x, Vector x2, Vector y, Vector y2, Vector* second_result)
///
/// Each step waits for the one before, so a pair takes far less time than two single calls.
template <int VectorBytes>
void* elementary_function(Elementary function, bool is_pair);

}  // namespace fencil
