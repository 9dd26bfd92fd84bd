// Functions that g++ and fencil must agree on. test_cpp_scalars.py calls each `case_...` with a
// range of arguments, of which none makes its behavior undefined.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#define CASE(NAME) inline double case_##NAME(int a, unsigned b, float x, double y)

/// For the random functions of cpp_generator.py.
inline constexpr int kPrimes[] = {2, 3, 5, 7};

CASE(promotions) {
  const signed char small = static_cast<signed char>(a * 37);
  const std::uint16_t wide = static_cast<std::uint16_t>(b * 999);
  return small * small + wide / 7 + (a < b) + x * y + 1 / 2 + (a + b) % 5 + 'a' * true;
}
CASE(division) { return a / 3 + a % 3 * 10 + (b != 0 ? 1000 % b : 0) + -7 / 2 + -7 % 2; }
CASE(bits) {
  return (a >> 2) + (b << 27) + (~a & 0xF0) + (a ^ 5 | 8) + (std::int64_t{a} << 40 >> b % 50) + -b;
}
CASE(narrowing) {
  std::int8_t n = 100;
  n += a;
  n *= 1.0 / 3;
  n <<= 1;
  unsigned char c = b;
  ++c;
  bool any = x;
  any &= a > 0;
  x += y;
  return n + c-- + any + x + static_cast<int>(y * 100);
}
CASE(early_return) {
  if (a < -5) return -1;
  if (b > 20) {
    if (x > 0) return x;
    y *= 2;
  } else if (const double twice = 2 * y; twice > 1) {
    return twice;
  }
  return y + a;
}
CASE(loops) {
  double total = 0;
  for (int i = 0; i < 6; ++i) {
    if (i == a) continue;
    for (int j = i; j >= 0; j -= 2) {
      if (j * 7 > static_cast<int>(b)) break;
      total += i * y + j;
      if (total > 30) return -total;
    }
  }
  int n = 3;
  do total += n;
  while (--n > 0);
  while (n < 4 && ++n != 3) total *= 0.5;
  return total;
}
CASE(switches) {
  enum class Kind : std::uint8_t { Zero, One, Two, Many };
  double r = 0;
  for (int turn = 0; turn < 2; ++turn) {
    switch (static_cast<Kind>((b + turn) % 5)) {
      case Kind::Zero: r += 1; [[fallthrough]];
      case Kind::One:
        if (a > 0) break;
        r += 10;
        continue;
      default: r += 100; break;
      case Kind::Two: return r - y;
    }
    r *= 3;
  }
  return r;
}
CASE(short_circuits) {
  int calls = 0;
  const auto counted = [&calls](bool value) { return ++calls, value; };
  const bool r = counted(a > 0) && counted(b > 9) || counted(x < 0) && !counted(y < 0);
  return calls * 10 + r + (a > 2 ? ++calls : calls--) + 0.0;
}

struct Pair {
  double first = 1;
  double second = first * 2;
  Pair operator+(const Pair& other) const { return {first + other.first, second + other.second}; }
  Pair& scale(double by) {
    first *= by;
    return *this;
  }
  bool operator==(const Pair&) const = default;
};
struct Tagged : Pair {
  static constexpr int kBase = 4;
  int tag;
  Tagged(double value, int given) : Pair{value}, tag(given + kBase) {}
  explicit Tagged(int given) : Tagged(0.5, given) { second = -1; }
  auto reader() const {
    return [this] { return tag * second; };
  }
};
CASE(structs) {
  Tagged t = a > 0 ? Tagged(y, a) : Tagged(a);
  Pair p = t + Pair{.first = x};
  auto& [u, v] = p.scale(2).scale(y);
  if (b % 2 == 1) v = u;
  const auto [low, high] = std::make_pair(std::min(p.first, p.second), std::max<double>(x, y));
  return low + 3 * high + t.reader()() + (p != Pair{u, u});
}
CASE(references) {
  double u = x;
  double v = y;
  double& chosen = a > 0 ? u : v;
  const double& larger = std::max(u, v);
  chosen += 5;
  if (b > 10) std::swap(u, v);
  return larger + 10 * u + 100 * v + std::clamp(a, -2, 4);
}
inline constexpr std::array kWeights = {0.25, 0.5, -1.0, 8.0};
CASE(arrays) {
  double w[2][3] = {{x, y}, {1}};
  std::array<int, 4> counts{};
  w[b % 2][b % 3] += kWeights[b % 4];
  for (auto& line : w) {
    for (const double each : line) ++counts[each > 0.5];
  }
  for (int& each : counts) each *= a;
  const auto [none, some, third, fourth] = counts;
  return w[1][0] + 2 * w[0][2] + none + 10 * some + third + fourth + counts.size();
}

template <int N, class T>
T raised(T base) {
  if constexpr (N == 0)
    return 1;
  else
    return base * raised<N - 1>(base);
}
constexpr long factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
template <class... T>
auto total_of(T... terms) {
  return (0 + ... + terms);
}
inline double apply(double (*f)(double), double y = 0.25) { return f(y); }
CASE(templates) {
  auto counter = [n = a, y](auto step) mutable { return n += step * sizeof(y); };
  counter(2);
  return raised<3>(x) + raised<2>(a) + factorial(5) + total_of(a, b, x) + counter(1U) +
         apply(raised<2, double>);
}
CASE(exact_math) {
  constexpr auto kLimits = std::numeric_limits<float>();
  return std::sqrt(std::abs(x)) + std::floor(y * 3) + std::round(a / 2.0) + std::round(x) +
         3 * std::rint(a / 2.0) + std::nearbyint(x) + std::fmod(y, 0.3) +
         std::fmin(x, kLimits.quiet_NaN()) + std::fmax(a, y) + std::copysign(2.0, y) + std::abs(a) +
         std::pow(x, 2) + std::isfinite(1 / (y - y)) + std::numeric_limits<std::int16_t>::min() +
         std::numbers::pi_v<float> + M_PI;
}
CASE(inexact_math) {
  return std::exp(y) + std::log(b + 1) + std::sin(y) * std::cos(a) + std::atan2(y, a) +
         std::pow(b + 1, y) + std::tanh(y) + std::cbrt(a) + std::exp2(y) + std::tgamma(y + 3) +
         std::hypot(x, a) + std::log10(b + 1) + std::log2(b + 2) + std::log1p(b) + std::expm1(y) +
         std::erf(y) + 2 * std::erfc(y);
}
struct PartlySet {
  int unset;
  int set = 1;
};
struct AroundPartlySet {
  PartlySet inner;
};
CASE(zeroed_members) {
  AroundPartlySet outer = AroundPartlySet();
  if (a > 0) outer.inner.unset = 5;
  return outer.inner.unset + outer.inner.set;
}
inline void operator+=(PartlySet& to, PartlySet more) { to.set += more.set; }
CASE(right_side_first) {
  PartlySet both[2] = {};
  int n = 0;
  both[n++] += PartlySet{0, n + a};
  return both[0].set;
}
inline double applied_twice(double y) { return apply(raised<2, double>, y) + y; }
CASE(nested_callers) { return apply(applied_twice, y); }
CASE(braces_and_swapped_arrays) {
  int left[2] = {a, 1}, right[2] = {2, 3};
  static const double kRoot = std::sqrt(2.0);
  for (const int sign : {-1, a, 1}) {
    if (sign > 0) std::swap(left, right);
    left[1] += sign;
  }
  return left[0] * 100 + left[1] * 10 + right[1] + kRoot;
}
CASE(loop_that_ends_only_under_its_guard) {
  int steps = 0;
  if (a > 0) {
    for (long n = a * (b + 1); n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  }
  return steps;
}
inline int first_factor(int n) {
  for (int k = 2;; ++k) {
    if (n % k == 0) return k;
  }
}
CASE(return_from_an_endless_loop) {
  int factor = 0;
  if (a > 1 && (factor = first_factor(a * 7 + b)) > 2) return factor;
  return -factor;
}
CASE(newton_with_a_limit) {
  double root = 1, change;
  int rounds = 0;
  for (; rounds < 50; ++rounds) {
    change = (root * root - b - 1) / (2 * root);
    root -= change;
    if (std::abs(change) < 1e-6) break;
  }
  return root + change + rounds;
}
CASE(do_and_continue) {
  unsigned n = b;
  do {
    if (n % 3 == 0) continue;
    y += n;
  } while ((n /= 2) > 0);
  return y;
}
CASE(variable_in_a_condition) {
  while (const unsigned rest = b % 7) {
    y = y * 0.5 + rest;
    --b;
  }
  return y + b;
}
inline std::pair<int, int> two_squares(int n) {
  for (int i = 0; i * i <= n; ++i) {
    for (int j = 0; j <= i; ++j) {
      if (i * i + j * j == n) return {i, j};
    }
  }
  return {-1, -1};
}
CASE(struct_from_nested_loops) {
  const auto [i, j] = two_squares(a + static_cast<int>(b));
  return 100 * i + j;
}
CASE(arrays_in_loops) {
  double powers[4] = {1, y, y * y, x}, sums[3] = {};
  for (int k = 0;; ++k) {
    if (k == 3 || powers[k] < 0) break;
    sums[2] += powers[k];
  }
  for (unsigned k = 0; k < b; ++k) sums[k % 3] += powers[k % 4];
  return sums[0] + 2 * sums[1] + 3 * sums[2];
}
CASE(switch_in_a_real_loop) {
  for (int k = 0; k < a; ++k) {
    switch ((k + b) % 4) {
      case 0: continue;
      case 1: y += 1; break;
      case 2:
        if (y > 2) return k;
        [[fallthrough]];
      default: y *= 1.5;
    }
    x += 1;
  }
  return x + y;
}
CASE(too_long_to_unroll) {
  for (int k = 0; k < 5000; ++k) b = b * 3 + k;
  return b;
}
