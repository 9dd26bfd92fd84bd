// Finds the values that a kernel needs at several offsets along its lanes: rows, and whatever is
// computed from rows alone. Such a value is computed once, at the largest offset, and the others
// are put together from that vector and the one before.
#pragma once

#include <functional>

#include "jit/plan.hpp"

namespace fencil {

/// An index that is `stride * counter + offset`.
struct RowIndex {
  int64_t stride = 1;
  int64_t offset = 0;
};

std::optional<RowIndex> as_row_index(Expr index);

struct Window {
  /// From one lane to the next, in elements of the rows.
  int64_t stride = 1;
  /// One value by its offsets, ascending.
  std::vector<std::pair<int64_t, Expr>> members;

  Expr last() const { return members.back().second; }
  int64_t width() const { return members.back().first - members.front().first; }
};

/// `is_row` says whether a load may be part of a window, given the stride of its index.
std::vector<Window> find_windows(const Kernel& kernel, unsigned lanes,
                                 const std::function<bool(Expr, int64_t)>& is_row);

}  // namespace fencil
