#include "runtime/run/accumulator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "scheduler/sets/cpu_clones.hpp"

namespace fencil {
namespace {

template <typename T>
struct Extremes {
  T least;
  T most;
};

/// Compares the bits as integers, which runs in vectors and puts -0 before 0.
template <typename Bits, typename T>
[[gnu::always_inline]] inline Extremes<T> extremes_as(std::span<const T> terms) {
  constexpr Bits kMagnitude = std::numeric_limits<Bits>::max();
  const auto ordered = [](Bits bits) { return bits < 0 ? bits ^ kMagnitude : bits; };
  Bits least = kMagnitude;
  Bits most = ~kMagnitude;
  for (const T term : terms) {
    least = std::min(least, ordered(std::bit_cast<Bits>(term)));
    most = std::max(most, ordered(std::bit_cast<Bits>(term)));
  }
  return {std::bit_cast<T>(ordered(least)), std::bit_cast<T>(ordered(most))};
}

FENCIL_CPU_CLONES Extremes<float> extremes_of(std::span<const float> terms) {
  return extremes_as<int32_t>(terms);
}

FENCIL_CPU_CLONES Extremes<double> extremes_of(std::span<const double> terms) {
  return extremes_as<int64_t>(terms);
}

template <typename T>
T combine_floats(Op op, std::span<const T> terms) {
  if (op == Op::Mul) return std::accumulate(terms.begin(), terms.end(), T{1}, std::multiplies());
  const auto [least, most] = extremes_of(terms);
  // A NaN lies beyond the infinity of its sign.
  if (std::isnan(least) || std::isnan(most)) return std::numeric_limits<T>::quiet_NaN();
  return op == Op::Min ? least : most;
}

template <typename T>
T combine_integers(Op op, std::span<const T> terms) {
  const auto wrapping = [&](uint64_t start, auto f) {
    return static_cast<T>(std::accumulate(terms.begin(), terms.end(), start, f));
  };
  switch (op) {
    case Op::Add: return wrapping(0, std::plus<uint64_t>());
    case Op::Mul: return wrapping(1, std::multiplies<uint64_t>());
    case Op::And: return wrapping(~uint64_t{0}, std::bit_and<uint64_t>());
    case Op::Or: return wrapping(0, std::bit_or<uint64_t>());
    default: return op == Op::Min ? std::ranges::min(terms) : std::ranges::max(terms);
  }
}

}  // namespace

void Accumulator::add(Scalar term) {
  if (is_exact_sum()) {
    sum_.add(term.as<double>());
  } else {
    value_ = apply(op_, value_, term);
  }
}

void Accumulator::add(const std::byte* terms, int64_t count) {
  dispatch(value_.dtype, [&]<typename T>(T) {
    const std::span<const T> typed(reinterpret_cast<const T*>(terms), count);
    if constexpr (std::is_floating_point_v<T>) {
      is_exact_sum() ? sum_.add(typed.data(), count)
                     : add(Scalar::of(value_.dtype, combine_floats(op_, typed)));
    } else {
      add(Scalar::of(value_.dtype, combine_integers(op_, typed)));
    }
  });
}

void Accumulator::add(const Accumulator& other) {
  is_exact_sum() ? sum_.add(other.sum_) : add(other.value_);
}

void Accumulator::clear() {
  value_ = Scalar::identity(op_, value_.dtype);
  if (is_exact_sum()) sum_.clear();
}

Scalar Accumulator::result() const {
  // Which NaN comes out of several would depend on their order.
  if (is_float(value_.dtype) && std::isnan(value_.as<double>()))
    return Scalar::missing(value_.dtype);
  if (!is_exact_sum()) return value_;
  return Scalar::of(value_.dtype,
                    value_.dtype == DType::Float32 ? sum_.to_float() : sum_.to_double());
}

}  // namespace fencil
