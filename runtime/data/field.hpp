// A field's memory. A Field is a handle: its copies refer to the same elements.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/ir/period.hpp"
#include "frontend/ir/scalar.hpp"
#include "runtime/data/slice_and_ghosts.hpp"
#include "runtime/io/lazy_array.hpp"
#include "runtime/mesh/numbering.hpp"

namespace fencil {

struct Dimension {
  std::string axis;
  int64_t lo = 0;
  int64_t hi = 0;
  /// The bytes from one position to the next, of either sign.
  int64_t stride = 0;
  /// Where each element of a location is stored, or null if the elements are stored by number. With
  /// a numbering, `hi` counts the holes too.
  std::shared_ptr<const Numbering> numbering;
  /// A blocked location is stored in blocks of `block` elements, which start `block_stride` bytes
  /// apart. Otherwise `block` is 0.
  int64_t block = 0;
  int64_t block_stride = 0;
  /// Along a periodic axis, how far from `lo` the storage positions begin. It is 0 except in a
  /// host's array, whose halo holds indices of the other end beyond the bounds of the field.
  int64_t turn = 0;
  /// Whether the dimension is contiguous, and nothing lies between `hi` and the next cache line.
  bool is_padded = false;

  /// The storage positions of a periodic axis.
  Period period() const { return {lo + turn, extent()}; }

  /// The bytes from `lo` to a storage position.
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
  /// The address of the element at `lo` in every dimension.
  std::byte* data = nullptr;
  /// Keeps the memory alive. It is null for a view of memory that the field does not own.
  std::shared_ptr<void> owner;
  /// This rank's slice and ghosts, or null unless the field is distributed. A distributed Cartesian
  /// field has the bounds and strides of the whole, but only the slice and the ghosts have memory
  /// behind their addresses.
  std::shared_ptr<SliceAndGhosts> distributed;
  /// The units and coordinates, which come from a file or from other fields. May be null.
  std::shared_ptr<const Labels> labels;

  /// Returns a field of zeros, and chooses its strides. `order` lists the dimensions from the
  /// outermost to the contiguous one.
  static Field allocate(DType dtype, std::vector<Dimension> dimensions,
                        const std::vector<int>& order,
                        std::shared_ptr<SliceAndGhosts> distributed = nullptr);
  static Field scalar(Scalar value);
  /// Returns a view of `array`, which must outlive the view. The dimensions have no names.
  static Field view_of(Array& array);

  /// Returns zeros with the same bounds and strides, so that the same kernels can use them.
  Field blank_copy() const;
  /// Must come before ghosts of a distributed field are written at these indices.
  void make_room(const ProductSet& indices) const;
  /// The dimensions from the largest stride to the smallest.
  std::vector<int> order() const;
  /// The bounds in storage positions, holes included.
  Box bounds() const;
  /// The bounds in indices, which along a location are the elements' numbers.
  Box indices() const;
  std::vector<int64_t> counts() const;
  /// "float64[Cell: 80, K: 1 .. 9]"
  std::string type_text() const;
  /// The storage positions that this rank owns.
  Box slice() const { return distributed ? distributed->slice() : bounds(); }
  int64_t resident_bytes() const;
  /// Whether the field's location is stored in another order than that of its numbers.
  bool is_renumbered() const;
  bool has_blocks() const;
  /// Whether each index has the same address in both fields.
  bool is_same_view(const Field& other) const;
  bool overlaps(const Field& other) const;
  /// The addresses from the field's first byte to just past its last.
  Run addresses() const;
  /// Whether two indices may share memory. It is also true of the rare strides that interleave
  /// without meeting.
  bool elements_overlap() const;
  /// The address that index 0 in every dimension would have.
  int64_t origin() const {
    auto address = reinterpret_cast<uintptr_t>(data);
    for (const Dimension& d : dimensions)
      address -= static_cast<uint64_t>(d.lo) * static_cast<uint64_t>(d.stride);
    return static_cast<int64_t>(address);
  }

  /// Copies `array` into the field; each rank reads what it owns. The array has the field's type
  /// and counts, its order of dimensions, and a location's elements by number.
  void assign(const LazyArray& array) const;
  /// The field's values, with a location's elements by number. Reading them needs a field that is
  /// not distributed.
  LazyArray as_array() const;
  Array to_array() const { return as_array().whole(); }
  /// The value of a field with no dimensions.
  Scalar value() const { return Scalar::load(dtype, data); }
};

}  // namespace fencil
