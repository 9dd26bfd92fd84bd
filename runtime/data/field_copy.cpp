#include "runtime/data/field_copy.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

constexpr int64_t kLeastTransit = int64_t{1} << 18;
constexpr int64_t kMostTransit = int64_t{1} << 26;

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
    const Dimension& dimension = field.dimensions[d];
    if (dimension.turn != 0) i = dimension.period().wrap(i);
    return dimension.offset(positions(d) ? positions(d)[i] : i);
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

void copy(const Side& to, const Side& from, const ProductSet& product) {
  if (!is_empty(product))
    walk(product, to.field.order(), to, to.field.data, from, from.field.data, copy_bytes);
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
