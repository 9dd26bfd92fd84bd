#include "scheduler/sets/index_set.hpp"

#include <limits>

namespace fencil {
namespace {

/// The least k >= 0 with low <= k * stride mod modulus <= high, for 0 < low <= high < modulus and
/// 0 <= stride < modulus.
std::optional<int64_t> first_multiple_in(int64_t stride, int64_t modulus, int64_t low,
                                         int64_t high) {
  if (stride == 0) return std::nullopt;
  const int64_t k = (low + stride - 1) / stride;
  if (k * stride <= high) return k;
  // low .. high lies between two multiples of `stride`. Finding how often the multiples must wrap
  // around to hit it is the same problem, for the next pair of Euclid's algorithm.
  const auto wraps =
      first_multiple_in(modulus % stride, stride, stride - high % stride, stride - low % stride);
  if (!wraps) return std::nullopt;
  return static_cast<int64_t>((static_cast<__int128>(*wraps) * modulus + low + stride - 1) /
                              stride);
}

}  // namespace

int64_t Box::volume() const {
  if (empty()) return 0;
  int64_t product = 1;
  for (int d = 0; d < rank; ++d) {
    if (__builtin_mul_overflow(product, extent(d), &product)) {
      return std::numeric_limits<int64_t>::max();
    }
  }
  return product;
}

Box intersect(const Box& a, const Box& b) {
  Box result{a.rank};
  for (int d = 0; d < a.rank; ++d) {
    result.start[d] = std::max(a.start[d], b.start[d]);
    result.stop[d] = std::min(a.stop[d], b.stop[d]);
  }
  return result;
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  Box result{a.rank};
  for (int d = 0; d < a.rank; ++d) {
    result.start[d] = std::min(a.start[d], b.start[d]);
    result.stop[d] = std::max(a.stop[d], b.stop[d]);
  }
  return result;
}

int64_t Range::first_from(int64_t i) const {
  if (empty() || i >= ub) return ub;
  if (i <= lb) return lb;
  const int64_t phase = (i - lb) % step;
  return phase < width ? i : std::min(i - phase + step, ub);
}

Box bounds_of(const IndexSet& set) {
  Box box{static_cast<int>(set.size())};
  for (int d = 0; d < box.rank; ++d) {
    box.start[d] = set[d].lb;
    box.stop[d] = set[d].last() + 1;
  }
  return box;
}

std::optional<int64_t> first_common(const Range& a, const Range& b, int64_t from) {
  if (a.empty() || b.empty()) return std::nullopt;
  const int64_t stop = std::min(a.ub, b.ub);
  const auto before_stop = [stop](int64_t i) { return i < stop ? std::optional(i) : std::nullopt; };

  const int64_t first = a.first_from(std::max(from, b.lb));
  if (first >= stop) return std::nullopt;
  const int64_t in_b = b.first_from(first);
  const int64_t run = first - (first - a.lb) % a.step;
  if (a.dense() || in_b - run < a.width) return before_stop(in_b);

  // A run is `width` consecutive legal indices. From here on the runs of `a` are whole. Such a run
  // meets `b` if its last index is less than `reach` past the start of a run of `b`.
  const int64_t next_run = run + a.step;
  const int64_t reach = a.width + std::min(b.width, b.step) - 1;
  const int64_t phase = (next_run + a.width - 1 - b.lb) % b.step;
  const auto skipped = phase < reach ? std::optional<int64_t>(0)
                                     : first_multiple_in(a.step % b.step, b.step, b.step - phase,
                                                         b.step - phase + reach - 1);
  if (!skipped) return std::nullopt;
  const __int128 meeting_run = next_run + static_cast<__int128>(*skipped) * a.step;
  if (meeting_run >= stop) return std::nullopt;
  return before_stop(b.first_from(static_cast<int64_t>(meeting_run)));
}

bool overlap(const Range& a, const Range& b) { return first_common(a, b, a.lb).has_value(); }

bool overlap(const IndexSet& a, const IndexSet& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Range& x, const Range& y) { return overlap(x, y); });
}

}  // namespace fencil
