#include "runtime/engines/compiled/transpose.hpp"

#include <array>
#include <cstring>

#include "scheduler/sets/cpu_clones.hpp"

namespace fencil {
namespace {

/// `to` and `from` point at the first element of a block.
template <typename T>
[[gnu::always_inline]] inline void transpose_block(Matrix to, Matrix from) {
  using Row [[gnu::vector_size(kTransposeBlock * sizeof(T))]] = T;
  // A template argument would lose the vector type.
  Row x[kTransposeBlock];  // NOLINT(modernize-avoid-c-arrays)
  Row y[kTransposeBlock];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 8
  for (int n = 0; n < kTransposeBlock; ++n)
    std::memcpy(&x[n], from.data + n * from.row_stride, sizeof(Row));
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
    std::memcpy(to.data + n * to.row_stride, &x[n], sizeof(Row));
}

/// A block of doubles fills all registers of AVX2, so it is moved in strips of two columns. The
/// loads put the halves of each vector together, which leaves one shuffle for it.
template <>
[[gnu::always_inline]] inline void transpose_block<double>(Matrix to, Matrix from) {
  using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
#pragma GCC unroll 4
  for (int c = 0; c < kTransposeBlock; c += 2) {
#pragma GCC unroll 2
    for (int r = 0; r < kTransposeBlock; r += 4) {
      Pair x[4];  // NOLINT(modernize-avoid-c-arrays)
#pragma GCC unroll 4
      for (int n = 0; n < 4; ++n)
        std::memcpy(&x[n], from.data + (r + n) * from.row_stride + c * sizeof(double),
                    sizeof(Pair));
      const auto even = __builtin_shufflevector(x[0], x[2], 0, 1, 2, 3);
      const auto odd = __builtin_shufflevector(x[1], x[3], 0, 1, 2, 3);
      const auto first = __builtin_shufflevector(even, odd, 0, 4, 2, 6);
      const auto second = __builtin_shufflevector(even, odd, 1, 5, 3, 7);
      std::byte* place = to.data + c * to.row_stride + r * sizeof(double);
      std::memcpy(place, &first, sizeof first);
      std::memcpy(place + to.row_stride, &second, sizeof second);
    }
  }
}

template <typename T>
[[gnu::always_inline]] inline void transpose_blocks(Matrix to, Matrix from, int64_t rows,
                                                    int64_t columns) {
  for (int64_t r = 0; r < rows; r += kTransposeBlock) {
    for (int64_t c = 0; c < columns; c += kTransposeBlock) {
      std::byte* place = to.data + c * to.row_stride + r * sizeof(T);
      transpose_block<T>({place, to.row_stride},
                         {from.data + r * from.row_stride + c * sizeof(T), from.row_stride});
    }
  }
}

FENCIL_CPU_CLONES void transpose_any(Matrix to, Matrix from, int64_t rows, int64_t columns,
                                     int element_size) {
  switch (element_size) {
    case 1: transpose_blocks<uint8_t>(to, from, rows, columns); break;
    case 2: transpose_blocks<uint16_t>(to, from, rows, columns); break;
    case 4: transpose_blocks<uint32_t>(to, from, rows, columns); break;
    default: transpose_blocks<double>(to, from, rows, columns);
  }
}

}  // namespace

void transpose(Matrix to, Matrix from, int64_t rows, int64_t columns, int element_size) {
  transpose_any(to, from, rows, columns, element_size);
}

}  // namespace fencil
