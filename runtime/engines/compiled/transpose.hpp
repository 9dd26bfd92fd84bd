// Turns the columns of a tile into rows, so that a scan can run across columns in vectors when the
// vertical axis is the contiguous one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fencil {

/// Both sides have room for this many elements past the end of each row and for whole blocks of
/// rows.
inline constexpr int64_t kTransposeBlock = 8;

struct Matrix {
  std::byte* data;
  /// In bytes; the elements of a row are consecutive.
  int64_t row_stride;
};

/// Element (r, c) of `from` becomes element (c, r) of `to`. Whole blocks are moved, padding
/// included.
void transpose(Matrix to, Matrix from, int64_t rows, int64_t columns, int element_size);

}  // namespace fencil
