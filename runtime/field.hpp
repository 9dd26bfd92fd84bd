// A field's memory. A Field is a handle: its copies refer to the same elements.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/ir/scalar.hpp"
#include "runtime/io/lazy_array.hpp"
#include "runtime/mesh/numbering.hpp"
#include "runtime/ranks/share.hpp"

namespace fencil {

struct Dimension {
  std::string axis;
  int64_t lo = 0;
  int64_t hi = 0;
  /// In bytes, of either sign.
  int64_t stride = 0;
  /// If the elements of a location are not stored by number; `hi` then counts the holes too.
  std::shared_ptr<const Numbering> numbering;
  /// If not 0, a location is stored in blocks of so many elements, so many bytes apart.
  int64_t block = 0;
  int64_t block_stride = 0;

  /// In bytes from `lo`.
  int64_t offset(int64_t position) const {
    return block == 0 ? (position - lo) * stride
                      : position % block * stride + position / block * block_stride;
  }

  int64_t extent() const { return hi - lo; }
  /// What users count: the extent without holes.
  int64_t count() const { return numbering ? numbering->count() : extent(); }
  bool operator==(const Dimension&) const = default;
};

struct Field {
  DType dtype = DType::Float64;
  std::vector<Dimension> dimensions;
  /// The element at `lo` in every dimension.
  std::byte* data = nullptr;
  /// From allocate_zeros(); null for a view of the host's memory.
  std::shared_ptr<void> owner;
  /// Null unless it is distributed. Then bounds and strides are still those of the whole field, but
  /// only the slice and the ghosts have memory behind their addresses.
  std::shared_ptr<Share> share;
  /// The units and coordinates that it took from a file, or from the fields beside it. May be null.
  std::shared_ptr<const Labels> labels;

  /// Zeros, with strides chosen here. `order` lists the dimensions from the outermost to the
  /// contiguous one.
  static Field allocate(DType dtype, std::vector<Dimension> dimensions,
                        const std::vector<int>& order, std::shared_ptr<Share> share = nullptr);
  static Field scalar(Scalar value);
  /// The array must outlive the view. Its dimensions have no names.
  static Field view_of(Array& array);

  /// New memory with the same bounds and strides, so that the same kernels can use it.
  Field blank_copy() const;
  /// The dimensions from the largest stride to the smallest.
  std::vector<int> order() const;
  Box bounds() const;
  /// The same, with a location's elements counted by number.
  Box indices() const;
  std::vector<int64_t> counts() const;
  /// "float64[Cell: 80, K: 1 .. 9]"
  std::string type_text() const;
  /// The storage positions that this rank owns.
  Box slice() const { return share ? share->slice() : bounds(); }
  int64_t resident_bytes() const;
  /// Whether its location is stored in another order than that of its numbers.
  bool is_renumbered() const;
  /// Whether each index is the same memory in both.
  bool is_same_view(const Field& other) const;
  bool overlaps(const Field& other) const;
  /// The addresses from its first byte to just past its last.
  Run addresses() const;
  /// True also of the rare strides that interleave without meeting.
  bool elements_overlap() const;
  /// Where index 0 would be in every dimension.
  int64_t origin() const;

  /// The array is in the order of the dimensions, by element number, and has the field's type and
  /// counts. Each rank reads what it owns.
  void assign(const LazyArray& array) const;
  /// Only a field that is not distributed can be read in these ways.
  LazyArray as_array() const;
  Array to_array() const { return as_array().whole(); }
  /// Of a field with no dimensions.
  Scalar value() const { return Scalar::load(dtype, data); }
};

}  // namespace fencil
