// Differences of index sets, built from intersections of ranges. A run is a stretch of consecutive
// legal indices.
#include <numeric>
#include <stdexcept>
#include <string>

#include "scheduler/sets/index_set.hpp"

namespace fencil {
namespace {

/// Disjoint ranges, none of them empty.
using Pieces = std::vector<Range>;

void check_size(size_t sets) {
  if (sets <= kMaxComplementSets) return;
  throw std::length_error("the indices that these index sets leave out form more than " +
                          std::to_string(kMaxComplementSets) + " sets");
}

/// Returns the same indices with a tight upper bound, and with step 1 if they are consecutive.
Range simplified(const Range& range) {
  const int64_t ub = range.last() + 1;
  if (range.dense() || ub - range.lb <= range.width) return {range.lb, ub};
  return {range.lb, ub, range.step, range.width};
}

/// Returns the indices between the runs of `range`.
Range gaps_of(const Range& range) {
  if (range.dense() || range.ub - range.lb <= range.width) return {};
  return {range.lb + range.width, range.ub, range.step, range.step - range.width};
}

/// Returns the end of the run that holds the legal index `i`.
int64_t run_end(const Range& range, int64_t i) {
  if (range.dense()) return range.ub;
  return std::min(i - (i - range.lb) % range.step + range.width, range.ub);
}

/// Appends the part of `range` in [start, stop). The part takes two ranges if `start` cuts a run.
void append_clipped(Pieces& pieces, const Range& range, int64_t start, int64_t stop) {
  stop = std::min(stop, range.ub);
  start = range.first_from(start);
  if (start < stop && (start - range.lb) % range.step != 0) {
    const int64_t end = std::min(run_end(range, start), stop);
    pieces.push_back({start, end});
    start = range.first_from(end);
  }
  if (start < stop) pieces.push_back(simplified({start, stop, range.step, range.width}));
}

/// Returns the intersection as stretches in which one range lies within the other, or nothing if
/// that takes more than `budget` ranges. The result is short when `a` and `b` seldom disagree, or
/// seldom meet.
std::optional<Pieces> intersect_by_stretch(const Range& a, const Range& b, size_t budget) {
  const int64_t stop = std::min(a.ub, b.ub);
  Pieces pieces;
  for (auto start = first_common(a, b, a.lb); start;) {
    const int64_t a_leaves = first_common(a, gaps_of(b), *start).value_or(stop);
    const int64_t b_leaves = first_common(b, gaps_of(a), *start).value_or(stop);
    const int64_t end = std::max(a_leaves, b_leaves);
    append_clipped(pieces, end == a_leaves ? a : b, *start, end);
    if (pieces.size() > budget) return std::nullopt;
    start = first_common(a, b, end);
  }
  return pieces;
}

/// Returns the intersection as one range for each run in its first period. Returns nothing if that
/// takes more than `budget` ranges, or if the pattern does not repeat. The result is short when the
/// period is short.
std::optional<Pieces> intersect_by_period(const Range& a, const Range& b, size_t budget) {
  const int64_t origin = std::max(a.lb, b.lb);
  const int64_t stop = std::min(a.ub, b.ub);
  int64_t period = 0;
  if (__builtin_mul_overflow(a.step / std::gcd(a.step, b.step), b.step, &period) ||
      period >= stop - origin) {
    return std::nullopt;
  }
  Pieces pieces;
  for (auto start = first_common(a, b, origin); start && *start < origin + period;) {
    const int64_t end = std::min({run_end(a, *start), run_end(b, *start), origin + period});
    pieces.push_back(simplified({*start, stop, period, end - *start}));
    if (pieces.size() > budget) return std::nullopt;
    start = first_common(a, b, end);
  }
  return pieces;
}

/// Intersects by stretch and by period, with the same growing budget for both, since either result
/// can be astronomically long where the other is short.
Pieces intersection(const Range& a, const Range& b) {
  for (size_t budget = 1;; budget *= 2) {
    check_size(budget);
    if (auto pieces = intersect_by_stretch(a, b, budget)) return std::move(*pieces);
    if (auto pieces = intersect_by_period(a, b, budget)) return std::move(*pieces);
  }
}

Pieces difference(const Range& a, const Range& b) {
  int64_t start = b.lb;
  int64_t stop = b.ub;
  Range gaps = gaps_of(b);
  if (!gaps.empty()) {
    // Extend the gaps by one on each side. Otherwise all indices less the odd ones would take two
    // ranges: 0, and the even ones from 2.
    if (b.lb - gaps.width >= a.lb) gaps.lb = start = b.lb - gaps.width;
    const int64_t phase = (b.ub - b.lb) % b.step;
    if (phase >= b.width) gaps.ub = stop = std::min(b.ub - phase + b.step, a.ub);
  }
  Pieces pieces = intersection(a, gaps);
  append_clipped(pieces, a, a.lb, start);
  append_clipped(pieces, a, stop, a.ub);
  return pieces;
}

/// Appends a copy of each of `sets` for each range in `resolved_sets`, with that range as its
/// dimension `d`.
void append_product(std::vector<IndexSet>& result, const std::vector<IndexSet>& sets, size_t d,
                    const Pieces& pieces) {
  check_size(result.size() + sets.size() * pieces.size());
  for (const IndexSet& set : sets) {
    for (const Range& piece : pieces) result.emplace_back(set)[d] = piece;
  }
}

/// Appends `a` less `b`. The outermost dimension is split first, so that the largest results keep
/// their inner dimensions whole.
void append_difference(std::vector<IndexSet>& result, const IndexSet& a, const IndexSet& b) {
  std::vector<IndexSet> inside{a};
  for (size_t d = 0; d < a.size(); ++d) {
    append_product(result, inside, d, difference(a[d], b[d]));
    if (d + 1 == a.size()) break;
    std::vector<IndexSet> narrowed;
    append_product(narrowed, inside, d, intersection(a[d], b[d]));
    inside = std::move(narrowed);
  }
}

IndexSet simplified(IndexSet set) {
  for (Range& range : set) range = simplified(range);
  return set;
}

}  // namespace

std::vector<IndexSet> complement(const IndexSet& whole, const std::vector<IndexSet>& parts) {
  if (is_empty(whole)) return {};
  std::vector<IndexSet> rest{simplified(whole)};
  for (const IndexSet& part : parts) {
    std::vector<IndexSet> next;
    for (IndexSet& set : rest) {
      if (overlap(set, part)) {
        append_difference(next, set, part);
      } else {
        next.push_back(std::move(set));
      }
    }
    check_size(next.size());
    rest = std::move(next);
  }
  return rest;
}

}  // namespace fencil
