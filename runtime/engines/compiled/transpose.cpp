#include "runtime/engines/compiled/transpose.hpp"

#include <array>
#include <cstring>

#include "scheduler/sets/cpu_clones.hpp"

namespace fencil {
namespace {

template <typename T>
[[gnu::always_inline]] inline void transpose_blocks(Matrix to, Matrix from, int64_t rows,
                                                    int64_t columns) {
  using Row [[gnu::vector_size(kTransposeBlock * sizeof(T))]] = T;
  for (int64_t r = 0; r < rows; r += kTransposeBlock) {
    for (int64_t c = 0; c < columns; c += kTransposeBlock) {
      Row x[kTransposeBlock];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose
                               // the vector type
      Row y[kTransposeBlock];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 8
      for (int n = 0; n < kTransposeBlock; ++n)
        std::memcpy(&x[n], from.data + (r + n) * from.row_stride + c * sizeof(T), sizeof(Row));
      // Three perfect shuffles of the rows make a transposition.
#pragma GCC unroll 3
      for (int round = 0; round < 3; ++round) {
#pragma GCC unroll 4
        for (int n = 0; n < 4; ++n) {
          y[2 * n] = __builtin_shufflevector(x[n], x[n + 4], 0, 8, 1, 9, 2, 10, 3, 11);
          y[2 * n + 1] = __builtin_shufflevector(x[n], x[n + 4], 4, 12, 5, 13, 6, 14, 7, 15);
        }
#pragma GCC unroll 8
        for (int n = 0; n < kTransposeBlock; ++n) x[n] = y[n];
      }
#pragma GCC unroll 8
      for (int n = 0; n < kTransposeBlock; ++n)
        std::memcpy(to.data + (c + n) * to.row_stride + r * sizeof(T), &x[n], sizeof(Row));
    }
  }
}

FENCIL_CPU_CLONES void transpose_any(Matrix to, Matrix from, int64_t rows, int64_t columns,
                                     int element_size) {
  switch (element_size) {
    case 1: transpose_blocks<uint8_t>(to, from, rows, columns); break;
    case 2: transpose_blocks<uint16_t>(to, from, rows, columns); break;
    case 4: transpose_blocks<uint32_t>(to, from, rows, columns); break;
    default: transpose_blocks<uint64_t>(to, from, rows, columns);
  }
}

}  // namespace

void transpose(Matrix to, Matrix from, int64_t rows, int64_t columns, int element_size) {
  transpose_any(to, from, rows, columns, element_size);
}

}  // namespace fencil
