// Finds the values that a kernel needs at several offsets along its lanes. They are loads of rows,
// and values that are computed only from such loads. A window's value is computed once, at the
// largest offset. Its other offsets are shuffled together from that vector and the previous one.
#pragma once

#include <functional>

#include "jit/plan/plan.hpp"

namespace fencil {

/// An index that is `stride * counter + offset`.
struct RowIndex {
  int64_t stride = 1;
  int64_t offset = 0;
};

std::optional<RowIndex> as_row_index(Expr index);

struct Window {
  /// The distance from one lane to the next, in elements of the rows.
  int64_t stride = 1;
  /// The same value at each of its offsets, in ascending order of the offsets.
  std::vector<std::pair<int64_t, Expr>> members;

  Expr last() const { return members.back().second; }
  int64_t width() const { return members.back().first - members.front().first; }
};

/// `values` are what a kernel stores, and its lanes run along `axis`. `is_row` says whether a load
/// may be part of a window, given the stride of its index.
std::vector<Window> find_windows(std::span<const Expr> values, AxisId axis, unsigned lanes,
                                 const std::function<bool(Expr, int64_t)>& is_row);

/// A window that has no register is stored and loaded again, which takes longer than to load each
/// member by itself. So if the windows would not leave a few of the `registers` free, this drops
/// those that save next to no arithmetic.
void drop_cheap_windows(std::vector<Window>& windows, int registers);

}  // namespace fencil
