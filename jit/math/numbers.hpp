// One or two vector registers that are computed with as if they were one number. Only functions.cpp
// includes this, and all of it is inlined there.
#pragma once

#if defined(__aarch64__)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

#include <concepts>
#include <cstdint>

#define FENCIL_INLINE [[gnu::always_inline]] inline

namespace fencil::math {

using Vector [[gnu::vector_size(VECTOR_BYTES)]] = double;
using BitVector [[gnu::vector_size(VECTOR_BYTES)]] = uint64_t;

/// Each operation is done for both vectors before the next begins. The compiler drops the second
/// vector's operations where nothing uses them.
template <typename V, typename Lane>
struct Two {
  FENCIL_INLINE Two(V a, V b) : first(a), second(b) {}
  template <std::convertible_to<Lane> Number>
  // NOLINTNEXTLINE(google-explicit-constructor): a number stands for itself in every lane
  FENCIL_INLINE Two(Number number)
      : Two(splat(static_cast<Lane>(number)), splat(static_cast<Lane>(number))) {}

  FENCIL_INLINE friend Two operator+(Two a, Two b) {
    return {a.first + b.first, a.second + b.second};
  }
  FENCIL_INLINE friend Two operator-(Two a, Two b) {
    return {a.first - b.first, a.second - b.second};
  }
  FENCIL_INLINE friend Two operator*(Two a, Two b) {
    return {a.first * b.first, a.second * b.second};
  }
  FENCIL_INLINE friend Two operator/(Two a, Two b) {
    return {a.first / b.first, a.second / b.second};
  }
  FENCIL_INLINE friend Two operator&(Two a, Two b) {
    return {a.first & b.first, a.second & b.second};
  }
  FENCIL_INLINE friend Two operator|(Two a, Two b) {
    return {a.first | b.first, a.second | b.second};
  }
  FENCIL_INLINE Two operator-() const { return {-first, -second}; }
  FENCIL_INLINE Two operator<<(int count) const { return {first << count, second << count}; }
  FENCIL_INLINE Two operator>>(int count) const { return {first >> count, second >> count}; }

  V first;
  V second;

 private:
  /// Adding 0 would turn -0 into 0.
  FENCIL_INLINE static V splat(Lane lane) { return lane - V{}; }
};

using Real = Two<Vector, double>;
using Bits = Two<BitVector, uint64_t>;

FENCIL_INLINE Bits bits(Real x) {
  return {reinterpret_cast<BitVector>(x.first), reinterpret_cast<BitVector>(x.second)};
}
FENCIL_INLINE Real real(Bits x) {
  return {reinterpret_cast<Vector>(x.first), reinterpret_cast<Vector>(x.second)};
}
FENCIL_INLINE Real abs(Real x) { return real(bits(x) & (UINT64_MAX >> 1)); }

FENCIL_INLINE Real if_less(Real a, Real b, Real yes, Real no) {
  return {a.first < b.first ? yes.first : no.first, a.second < b.second ? yes.second : no.second};
}
FENCIL_INLINE Real if_equal(Real a, Real b, Real yes, Real no) {
  return {a.first == b.first ? yes.first : no.first, a.second == b.second ? yes.second : no.second};
}

// NOLINTBEGIN(portability-simd-intrinsics): no operator gives these two.
#if defined(__aarch64__)
FENCIL_INLINE Vector fma(Vector a, Vector b, Vector c) { return vfmaq_f64(c, a, b); }
FENCIL_INLINE Vector nearest(Vector x) { return vrndnq_f64(x); }
#elif VECTOR_BYTES == 32
FENCIL_INLINE Vector fma(Vector a, Vector b, Vector c) { return _mm256_fmadd_pd(a, b, c); }
FENCIL_INLINE Vector nearest(Vector x) { return _mm256_round_pd(x, _MM_FROUND_NO_EXC); }
#else
FENCIL_INLINE Vector fma(Vector a, Vector b, Vector c) { return _mm512_fmadd_pd(a, b, c); }
FENCIL_INLINE Vector nearest(Vector x) {
  return _mm512_maskz_roundscale_pd(0xff, x, _MM_FROUND_NO_EXC);
}
#endif
// NOLINTEND(portability-simd-intrinsics)

FENCIL_INLINE Real fma(Real a, Real b, Real c) {
  return {fma(a.first, b.first, c.first), fma(a.second, b.second, c.second)};
}
/// A tie goes to the even number.
FENCIL_INLINE Real nearest(Real x) { return {nearest(x.first), nearest(x.second)}; }

}  // namespace fencil::math
