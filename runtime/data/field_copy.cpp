#include "runtime/data/field_copy.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "frontend/ir/program.hpp"
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr int64_t kLeastTransit = int64_t{1} << 18;
constexpr int64_t kMostTransit = int64_t{1} << 26;
/// A shorter row is not worth a call of memcpy.
constexpr int64_t kShortestRow = 8;

/// One side of a copy.
struct Side {
  const Field& field;
  /// Indices are element numbers, not positions.
  bool by_number = false;

  const PositionMap* positions(int d) const {
    const Dimension& dimension = field.dimensions[d];
    return by_number && dimension.numbering ? &dimension.numbering->position : nullptr;
  }
  int64_t offset(int d, int64_t i) const {
    const Dimension& dimension = field.dimensions[d];
    if (dimension.turn != 0) i = dimension.period().wrap(i);
    return dimension.offset(positions(d) ? (*positions(d))[i] : i);
  }
  /// How many of the `count` indices from `i` on come before the storage positions wrap.
  int64_t unbroken(int d, int64_t i, int64_t count) const {
    const Period period = field.dimensions[d].period();
    return field.dimensions[d].turn == 0 ? count : std::min(count, period.stop() - period.wrap(i));
  }
  bool dense(int d) const {
    return !positions(d) && field.dimensions[d].block == 0 &&
           field.dimensions[d].stride == size_of(field.dtype);
  }
};

/// Calls `visit` with the addresses and the bytes of each stretch that is contiguous on both sides.
template <typename Visit>
void walk(const ProductSet& product, std::span<const int> order, const Side& a, std::byte* in_a,
          const Side& b, std::byte* in_b, const Visit& visit) {
  const int64_t size = size_of(a.field.dtype);
  if (order.empty()) {
    visit(in_a, in_b, size);
    return;
  }
  const int d = order[0];
  const bool dense = order.size() == 1 && a.dense(d) && b.dense(d);
  for (const Run& run : product[d]) {
    for (int64_t i = run.start, count = 0; dense && i < run.stop; i += count) {
      count = a.unbroken(d, i, b.unbroken(d, i, run.stop - i));
      visit(in_a + a.offset(d, i), in_b + b.offset(d, i), count * size);
    }
    for (int64_t i = run.start; !dense && i < run.stop; ++i)
      walk(product, order.subspan(1), a, in_a + a.offset(d, i), b, in_b + b.offset(d, i), visit);
  }
}

void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes) {
  // A single element is the usual stretch where the other side is transposed.
  bytes == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, bytes);
}

/// A few indices along one dimension, as the bytes to each on both sides of a copy.
struct Strip {
  static constexpr int kLongest = 96;

  int count = 0;
  std::array<int64_t, kLongest> to;
  std::array<int64_t, kLongest> from;
};

/// Cuts the indices along dimension `d` into strips. With a `d` of kNone, there is one index.
template <typename Visit>
void for_each_strip(const ProductSet& product, int d, const Side& to, const Side& from,
                    const Visit& visit) {
  Strip strip;
  if (d == kNone) strip.to[0] = strip.from[strip.count++] = 0;
  for (size_t r = 0; d != kNone && r < product[d].size(); ++r) {
    for (int64_t i = product[d][r].start; i < product[d][r].stop; ++i) {
      if (strip.count == Strip::kLongest) {
        visit(strip);
        strip.count = 0;
      }
      strip.to[strip.count] = to.offset(d, i);
      strip.from[strip.count++] = from.offset(d, i);
    }
  }
  visit(strip);
}

/// Copies a tile whose target is best written along `row`. If the source is best read along
/// `column`, the tile passes through a buffer. Each cache line of either side is then used up at
/// once, so that it does not matter if their strides put all lines into the same set of the cache.
template <typename T>
void copy_tile(std::byte* to, const std::byte* from, const Strip& row, const Strip& column,
               bool transposes) {
  const int width = row.count;
  const int height = column.count;
  if (!transposes) {
    for (int c = 0; c < height; ++c) {
      std::byte* target = to + column.to[c];
      const std::byte* source = from + column.from[c];
      for (int r = 0; r < width; ++r)
        std::memcpy(target + row.to[r], source + row.from[r], sizeof(T));
    }
    return;
  }
  // The odd length keeps the buffer's own rows in different sets.
  std::array<std::array<T, Strip::kLongest + 1>, Strip::kLongest> buffer;
  for (int r = 0; r < width; ++r) {
    const std::byte* source = from + row.from[r];
    for (int c = 0; c < height; ++c) std::memcpy(&buffer[r][c], source + column.from[c], sizeof(T));
  }
  for (int c = 0; c < height; ++c) {
    std::byte* target = to + column.to[c];
    for (int r = 0; r < width; ++r) std::memcpy(target + row.to[r], &buffer[r][c], sizeof(T));
  }
}

/// Calls `visit` with the offsets on both sides of each index along the dimensions of `order`.
template <typename Visit>
void for_each_offset(const ProductSet& product, std::span<const int> order, const Side& to,
                     int64_t in_to, const Side& from, int64_t in_from, const Visit& visit) {
  if (order.empty()) {
    visit(in_to, in_from);
    return;
  }
  for (const Run& run : product[order[0]]) {
    for (int64_t i = run.start; i < run.stop; ++i)
      for_each_offset(product, order.subspan(1), to, in_to + to.offset(order[0], i), from,
                      in_from + from.offset(order[0], i), visit);
  }
}

/// Takes the last dimension of `order` that has several indices out of `left`. Returns it, or
/// kNone.
int take_innermost(const ProductSet& product, std::span<const int> order, std::vector<int>& left) {
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    if (count(product[*d]) > 1 && std::erase(left, *d) > 0) return *d;
  }
  return kNone;
}

void copy(const Side& to, const Side& from, const ProductSet& product) {
  if (is_empty(product)) return;
  std::vector<int> order = to.field.order();
  const auto has_long_rows = [&](int d) {
    return to.dense(d) && from.dense(d) && count(product[d]) >= kShortestRow;
  };
  if (order.empty() || has_long_rows(order.back())) {
    walk(product, order, to, to.field.data, from, from.field.data, copy_bytes);
    return;
  }
  // Tiles span the dimension that is nearest to contiguous on each side.
  const int rows = take_innermost(product, to.field.order(), order);
  const int columns = take_innermost(product, from.field.order(), order);
  const bool transposes = columns != kNone && std::abs(from.field.dimensions[columns].stride) <
                                                  std::abs(from.field.dimensions[rows].stride);
  const int size = size_of(to.field.dtype);
  const auto tile = size == 8   ? copy_tile<uint64_t>
                    : size == 4 ? copy_tile<uint32_t>
                    : size == 2 ? copy_tile<uint16_t>
                                : copy_tile<uint8_t>;
  for_each_strip(product, rows, to, from, [&](const Strip& row) {
    for_each_strip(product, columns, to, from, [&](const Strip& column) {
      for_each_offset(product, order, to, 0, from, 0, [&](int64_t in_to, int64_t in_from) {
        tile(to.field.data + in_to, from.field.data + in_from, row, column, transposes);
      });
    });
  });
}

template <typename Visit>
void walk(const Field& field, const Region& region, std::span<const int> order,
          const Visit& visit) {
  for (const ProductSet& product : region.products())
    walk(product, order, {field, true}, field.data, {field, true}, field.data, visit);
}

}  // namespace

Field view_at(Array& array, const Field& whole, std::span<const int64_t> start) {
  Field view = Field::view_of(array);
  for (size_t d = 0; d < view.dimensions.size(); ++d) {
    view.dimensions[d].lo = whole.dimensions[d].lo + start[d];
    view.dimensions[d].hi += view.dimensions[d].lo;
  }
  return view;
}

Box box_of(const Field& field, const Part& part) {
  Box box = field.indices();
  for (int d = 0; d < box.rank; ++d) {
    box.start[d] += part.start[d];
    box.stop[d] = box.start[d] + part.shape[d];
  }
  return box;
}

void Field::assign(const LazyArray& array) const {
  expect(array.dtype == dtype && array.shape == counts(),
         "an array has its field's type and shape");
  if (distributed) distributed->note_write();
  const ProductSet own = distributed ? distributed->own() : product_of(indices());
  if (is_empty(own)) return;
  Part around = Part::whole(array.shape);
  for (size_t d = 0; d < own.size(); ++d) {
    around.start[d] = own[d].front().start - dimensions[d].lo;
    around.shape[d] = own[d].back().stop - own[d].front().start;
  }
  for_each_part(around, array.order, transit_bytes(*this) / size_of(dtype), [&](const Part& part) {
    const ProductSet wanted = intersect(own, product_of(box_of(*this, part)));
    if (is_empty(wanted)) return;
    Array values = array.read(part);
    copy({*this, true}, {view_at(values, *this, part.start)}, wanted);
  });
}

LazyArray Field::as_array() const {
  LazyArray array;
  array.dtype = dtype;
  array.shape = counts();
  array.order = order();
  array.labels = labels;
  for (const Dimension& dimension : dimensions) {
    array.dimensions.push_back(dimension.axis);
    array.origin.push_back(dimension.lo);
  }
  array.read = [field = *this](const Part& part) {
    expect(!field.distributed, "only a replicated field is whole on one rank");
    Array values = Array::zeros(field.dtype, part.shape);
    copy({view_at(values, field, part.start)}, {field, true}, product_of(box_of(field, part)));
    return values;
  };
  return array;
}

void copy_box(const Field& to, const Field& from, const Box& box) {
  copy({to}, {from}, product_of(box));
}

void swap_box(const Field& a, const Field& b, const Box& box) {
  if (box.empty()) return;
  walk(product_of(box), a.order(), {a}, a.data, {b}, b.data,
       [](std::byte* x, std::byte* y, int64_t bytes) { std::swap_ranges(x, x + bytes, y); });
}

void copy_slice(const Field& to, const Field& from) {
  if (to.distributed) to.distributed->note_write();
  copy_box(to, from, to.slice());
}

void copy_own(const Field& to, const Field& from) {
  if (to.distributed) to.distributed->note_write();
  copy({to, true}, {from, true}, to.distributed ? to.distributed->own() : product_of(to.indices()));
}

void copy_region(const Field& to, const Field& from, const Region& region) {
  for (const ProductSet& product : region.products()) copy({to, true}, {from, true}, product);
}

std::byte* pack(const Field& field, const Region& region, std::span<const int> order,
                std::byte* bytes) {
  walk(field, region, order, [&](const std::byte* stretch, std::byte* /*same*/, int64_t length) {
    copy_bytes(bytes, stretch, length);
    bytes += length;
  });
  return bytes;
}

const std::byte* unpack(const Field& field, const Region& region, std::span<const int> order,
                        const std::byte* bytes) {
  walk(field, region, order, [&](std::byte* stretch, std::byte* /*same*/, int64_t length) {
    copy_bytes(stretch, bytes, length);
    bytes += length;
  });
  return bytes;
}

void Packing::encode(std::string& bytes) const {
  bytes += static_cast<char>(order.size());
  bytes.append(order.begin(), order.end());
  region.encode(bytes);
}

Packing Packing::decode(std::string_view& bytes) {
  const std::string_view order = bytes.substr(1, bytes[0]);
  bytes.remove_prefix(1 + order.size());
  return {{order.begin(), order.end()}, Region::decode(bytes)};
}

int64_t transit_bytes(const Field& field) {
  if (!field.distributed) return INT64_MAX;
  const int64_t slice =
      field.indices().volume() / field.distributed->ranks() * size_of(field.dtype);
  return std::clamp(slice / 16, kLeastTransit, kMostTransit);
}

}  // namespace fencil
