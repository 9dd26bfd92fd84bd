// Some terms of a fold in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace fencil {

struct TermRows {
  const std::byte* data = nullptr;
  int term_size = 0;
  /// The terms in each row.
  int64_t count = 1;
  int64_t rows = 1;
  /// The bytes from one row to the next.
  int64_t stride = 0;

  TermRows columns(int64_t first, int64_t length) const {
    return {data + first * term_size, term_size, length, rows, stride};
  }

  /// Calls `visit(terms, count)` on all terms, in few and long runs.
  template <typename Visit>
  void for_each_run(const Visit& visit) const {
    constexpr int64_t kPackedBytes = 8192;
    const int64_t bytes = count * term_size;
    if (rows == 1 || stride == bytes) {
      visit(data, rows * count);
      return;
    }
    // A short row is copied along with the gap after it, since a fixed length needs no call.
    constexpr int64_t kShortRow = 64;
    const int64_t padded_rows = bytes <= kShortRow && stride >= kShortRow ? rows - 1 : 0;
    alignas(64) std::array<std::byte, kPackedBytes + kShortRow> packed;
    for (int64_t row = 0; row < rows;) {
      if (8 * bytes >= kPackedBytes) {
        visit(data + row++ * stride, count);
        continue;
      }
      int64_t used = 0;
      for (; row < padded_rows && used + bytes <= kPackedBytes; ++row, used += bytes)
        std::memcpy(packed.data() + used, data + row * stride, kShortRow);
      for (; row < rows && used + bytes <= kPackedBytes; ++row, used += bytes)
        std::memcpy(packed.data() + used, data + row * stride, bytes);
      visit(packed.data(), used / term_size);
    }
  }
};

}  // namespace fencil
