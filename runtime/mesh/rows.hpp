// Questions about one row of a table. A missing neighbor may sit in any slot.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "runtime/mesh/table.hpp"

namespace fencil {

using Row = std::span<const int32_t>;

inline bool holds(Row row, int32_t element) { return std::ranges::find(row, element) != row.end(); }

inline int present_count(Row row) {
  return static_cast<int>(std::ranges::count_if(row, [](int32_t entry) { return entry >= 0; }));
}

/// Returns the first N neighbors that are not missing, padded with kMissing.
template <size_t N>
std::array<int32_t, N> first_present(Row row) {
  std::array<int32_t, N> result{};
  result.fill(Table::kMissing);
  size_t found = 0;
  for (const int32_t entry : row) {
    if (entry >= 0 && found < N) result[found++] = entry;
  }
  return result;
}

/// Returns the next neighbor after `slot`, going round. The row must have at least one neighbor.
inline int32_t next_present(Row row, size_t slot) {
  do {
    slot = slot + 1 == row.size() ? 0 : slot + 1;
  } while (row[slot] < 0);
  return row[slot];
}

}  // namespace fencil
