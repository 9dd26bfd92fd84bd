// Index sets with a step and a width, and the boxes that schedulers cut them by.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace fencil {

/// The most axes that a field or a loop nest has.
inline constexpr int kMaxRank = 8;

/// The indices start <= i < stop in each of `rank` dimensions. A box of rank 0 is a single point.
struct Box {
  int rank = 0;
  std::array<int64_t, kMaxRank> start{};
  std::array<int64_t, kMaxRank> stop{};

  int64_t extent(int d) const { return std::max<int64_t>(stop[d] - start[d], 0); }
  bool empty() const {
    for (int d = 0; d < rank; ++d) {
      if (stop[d] <= start[d]) return true;
    }
    return false;
  }
  /// Returns the number of points, which saturates at the largest int64.
  int64_t volume() const;
  bool operator==(const Box&) const = default;
};

Box intersect(const Box& a, const Box& b);
/// Returns the smallest box around `a` and `b`. An empty box adds nothing.
Box hull(const Box& a, const Box& b);

/// The legal indices are lb <= i < ub with (i - lb) mod step < width. Requires step >= 1, |lb| and
/// |ub| at most kLimit, and step at most 2 * kLimit. A range is empty if its width is below 1, and
/// dense if its width is `step` or more.
struct Range {
  static constexpr int64_t kLimit = int64_t{1} << 60;

  int64_t lb = 0;
  int64_t ub = 0;
  int64_t step = 1;
  int64_t width = 1;

  bool empty() const { return lb >= ub || width < 1; }
  bool dense() const { return width >= step; }
  bool contains(int64_t i) const { return lb <= i && i < ub && (i - lb) % step < width; }
  /// The first legal index at or after `i`, or `ub` if there is none.
  int64_t first_from(int64_t i) const;
  /// The last legal index. Requires a range that is not empty.
  int64_t last() const {
    const int64_t phase = dense() ? 0 : (ub - 1 - lb) % step;
    return ub - 1 - phase + std::min(phase, width - 1);
  }
  int64_t count() const {
    if (empty()) return 0;
    return dense() ? ub - lb : (ub - lb) / step * width + std::min((ub - lb) % step, width);
  }
  Range shifted(int64_t by) const { return {lb + by, ub + by, step, width}; }
  bool operator==(const Range&) const = default;
};

/// One range per dimension. A set with no ranges is a single point.
using IndexSet = std::vector<Range>;

inline bool is_empty(const IndexSet& set) { return std::ranges::any_of(set, &Range::empty); }
/// Returns the smallest box around `set`, which must not be empty. The first and last index of the
/// box in each dimension are legal.
Box bounds_of(const IndexSet& set);

/// Returns the first index at or after `from` that is legal in both ranges, if there is one. The
/// time is logarithmic in the steps.
std::optional<int64_t> first_common(const Range& a, const Range& b, int64_t from);

/// Whether `a` and `b` have a legal index in common. The test is exact, and quick even for long
/// ranges.
bool overlap(const Range& a, const Range& b);
bool overlap(const IndexSet& a, const IndexSet& b);

inline constexpr size_t kMaxComplementSets = size_t{1} << 18;

/// Returns the indices of `whole` that are in none of `parts`, as disjoint sets, none of them
/// empty. This is the default segment of a with-loop. A dimension in which all arguments are dense
/// has step 1 in every result. Throws std::length_error beyond kMaxComplementSets sets, which long
/// ranges with large unrelated steps can need.
std::vector<IndexSet> complement(const IndexSet& whole, const std::vector<IndexSet>& parts);

}  // namespace fencil
