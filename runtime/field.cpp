#include "runtime/field.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "frontend/support/error.hpp"
#include "runtime/memory.hpp"

namespace fencil {
namespace {

/// Strides that are multiples of this put the rows that a stencil reads into the same cache sets.
constexpr int64_t kConflictStride = 4096;

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > Range::kLimit)
    fail("a field of this shape is too large for any memory");
  return product;
}

int64_t padded(int64_t bytes, bool is_row) {
  if (const int64_t whole = round_up(bytes, kCacheLine); is_row && whole - bytes <= bytes / 8)
    bytes = whole;
  return bytes % kConflictStride == 0 && bytes > 0 ? bytes + kCacheLine : bytes;
}

/// One side of a copy.
struct Side {
  const Field& field;
  /// Indices are element numbers, not positions.
  bool by_number = false;

  const int32_t* positions(int d) const {
    const Dimension& dimension = field.dimensions[d];
    return by_number && dimension.numbering ? dimension.numbering->position.data() : nullptr;
  }
  int64_t offset(int d, int64_t i) const {
    return (positions(d) ? positions(d)[i] : i - field.dimensions[d].lo) *
           field.dimensions[d].stride;
  }
};

void copy_from(std::span<const int> order, const Side& to, std::byte* target, const Side& from,
               const std::byte* source, const Box& box) {
  const int size = size_of(to.field.dtype);
  if (order.empty()) {
    std::memcpy(target, source, size);
    return;
  }
  const int d = order[0];
  const auto dense = [&](const Side& side) {
    return !side.positions(d) && side.field.dimensions[d].stride == size;
  };
  if (order.size() == 1 && dense(to) && dense(from)) {
    std::memcpy(target + to.offset(d, box.start[d]), source + from.offset(d, box.start[d]),
                box.extent(d) * size);
    return;
  }
  for (int64_t i = box.start[d]; i < box.stop[d]; ++i) {
    copy_from(order.subspan(1), to, target + to.offset(d, i), from, source + from.offset(d, i),
              box);
  }
}

void copy(const Side& to, const Side& from, const Box& box) {
  if (!box.empty()) copy_from(to.field.order(), to, to.field.data, from, from.field.data, box);
}

/// A view of `array` with the bounds of `like`.
Field view_like(Array& array, const Field& like) {
  Field view = Field::view_of(array);
  for (size_t d = 0; d < view.dimensions.size(); ++d) {
    view.dimensions[d].lo += like.dimensions[d].lo;
    view.dimensions[d].hi += like.dimensions[d].lo;
  }
  return view;
}

/// The bytes from its first to just past its last, counted from `data`.
std::pair<int64_t, int64_t> extremes_of(const Field& field) {
  std::pair<int64_t, int64_t> range = {0, size_of(field.dtype)};
  for (const Dimension& d : field.dimensions)
    (d.stride < 0 ? range.first : range.second) += (d.extent() - 1) * d.stride;
  return range;
}

std::vector<int64_t> counts_of(const Field& field) {
  std::vector<int64_t> counts(field.dimensions.size());
  std::ranges::transform(field.dimensions, counts.begin(), &Dimension::count);
  return counts;
}

}  // namespace

Field Field::allocate(DType dtype, std::vector<Dimension> dimensions,
                      const std::vector<int>& order) {
  int64_t bytes = size_of(dtype);
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    dimensions[*d].stride = bytes;
    bytes = padded(checked_product(bytes, dimensions[*d].extent()), d == order.rbegin());
  }
  std::shared_ptr<std::byte> memory = allocate_zeros(bytes, "a field");
  return {dtype, std::move(dimensions), memory.get(), memory};
}

Field Field::scalar(Scalar value) {
  Field field = allocate(value.dtype, {}, {});
  value.store(field.data);
  return field;
}

Field Field::view_of(Array& array) {
  Field view{array.dtype, std::vector<Dimension>(array.shape.size()), array.bytes.data()};
  int64_t stride = size_of(array.dtype);
  for (size_t d = array.shape.size(); d-- > 0; stride *= array.shape[d])
    view.dimensions[d] = {{}, 0, array.shape[d], stride};
  return view;
}

Field Field::blank_copy() const {
  const auto [first, last] = extremes_of(*this);
  const std::shared_ptr<std::byte> memory =
      allocate_zeros(bounds().empty() ? 0 : last - first, "a copy of a field");
  return {dtype, dimensions, bounds().empty() ? memory.get() : memory.get() - first, memory};
}

std::vector<int> Field::order() const {
  std::vector<int> sorted(dimensions.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  // Strides tie where an extent is 1, and such a dimension should not be taken for the contiguous
  // one.
  std::ranges::sort(sorted, {}, [&](int d) {
    return std::tuple(-std::abs(dimensions[d].stride), dimensions[d].extent(), d);
  });
  return sorted;
}

Box Field::bounds() const {
  Box box{static_cast<int>(dimensions.size())};
  for (int d = 0; d < box.rank; ++d) {
    box.start[d] = dimensions[d].lo;
    box.stop[d] = dimensions[d].hi;
  }
  return box;
}

bool Field::overlaps(const Field& other) const {
  if (bounds().empty() || other.bounds().empty()) return false;
  const int64_t distance =
      reinterpret_cast<intptr_t>(other.data) - reinterpret_cast<intptr_t>(data);
  return extremes_of(*this).first < distance + extremes_of(other).second &&
         distance + extremes_of(other).first < extremes_of(*this).second;
}

int64_t Field::origin() const {
  auto address = reinterpret_cast<uintptr_t>(data);
  for (const Dimension& d : dimensions)
    address -= static_cast<uint64_t>(d.lo) * static_cast<uint64_t>(d.stride);
  return static_cast<int64_t>(address);
}

void Field::assign(const Array& array) const {
  expect(array.dtype == dtype && array.shape == counts_of(*this),
         "an array has its field's type and shape");
  const Field source = view_like(const_cast<Array&>(array), *this);
  copy({*this, true}, {source}, source.bounds());
}

Array Field::to_array() const {
  Array array = Array::zeros(dtype, counts_of(*this));
  for (const Dimension& dimension : dimensions) array.dimensions.push_back(dimension.axis);
  const Field target = view_like(array, *this);
  copy({target}, {*this, true}, target.bounds());
  return array;
}

void copy_box(const Field& to, const Field& from, const Box& box) { copy({to}, {from}, box); }

}  // namespace fencil
