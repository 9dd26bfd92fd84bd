#include "runtime/data/field.hpp"

#include <algorithm>

#include <numeric>

#include "frontend/support/error.hpp"
#include "runtime/data/memory.hpp"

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

/// The offsets from `data` of the field's first byte, and of the byte just past its last.
std::pair<int64_t, int64_t> extremes_of(const Field& field) {
  const Box box =
      field.distributed && field.distributed->array ? *field.distributed->array : field.bounds();
  if (box.empty()) return {};
  std::pair<int64_t, int64_t> range = {0, size_of(field.dtype)};
  const auto add = [&](int64_t a, int64_t b) {
    range = {range.first + std::min(a, b), range.second + std::max(a, b)};
  };
  for (int n = 0; n < box.rank; ++n) {
    const Dimension& d = field.dimensions[n];
    if (d.block == 0) add(d.offset(box.start[n]), d.offset(box.stop[n] - 1));
    if (d.block == 0) continue;
    add(0, (std::min(d.block, d.hi) - 1) * d.stride);
    add(0, (d.hi - 1) / d.block * d.block_stride);
  }
  return range;
}

/// Gives new memory to `field`, whose strides and `distributed` are already set.
Field with_zeros(Field field, const std::string& what) {
  const auto [first, last] = extremes_of(field);
  std::shared_ptr<std::byte> memory;
  if (field.distributed && !field.distributed->array &&
      !field.distributed->partition().is_hosts() && last > first) {
    const Box& slice = field.distributed->slice();
    const int outermost = field.order()[0];
    const Dimension& rows = field.dimensions[outermost];
    const bool dense =
        rows.stride > 0 &&
        slice.volume() == field.bounds().volume() / rows.extent() * slice.extent(outermost);
    const Partition& partition = field.distributed->partition();
    // A field on a mesh has addresses only for the rank's own part.
    int64_t pieces = partition.owners ? 0 : 1;
    int cut = -1;
    for (const int d : field.order()) {
      if (cut < 0 && partition.cuts(d)) cut = d;
      if (cut < 0) pieces *= field.dimensions[d].extent();
    }
    if (cut < 0) pieces = 0;
    memory = reserve_zeros(last - first, slice.volume() * size_of(field.dtype),
                           dense ? (slice.start[outermost] - rows.lo) * rows.stride : 0,
                           dense ? slice.extent(outermost) * rows.stride : 0, pieces, what);
    field.distributed->guarded = pieces > 0 ? cut : -1;
    field.distributed->writable.clear();
  } else {
    memory = allocate_zeros(last - first, what);
  }
  field.data = memory.get() - first;
  field.owner = std::move(memory);
  if (field.distributed) field.make_room(field.distributed->own());
  return field;
}

}  // namespace

Field Field::allocate(DType dtype, std::vector<Dimension> dimensions, const std::vector<int>& order,
                      std::shared_ptr<SliceAndGhosts> distributed) {
  int64_t bytes = size_of(dtype);
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    dimensions[*d].stride = bytes;
    bytes = padded(checked_product(bytes, dimensions[*d].extent()), d == order.rbegin());
  }
  return with_zeros({dtype, std::move(dimensions), nullptr, nullptr, std::move(distributed)},
                    "a field");
}

void Field::make_room(const ProductSet& indices) const {
  const int cut = distributed->guarded;
  if (cut < 0 || is_empty(indices)) return;
  Runs& writable = distributed->writable;
  const Run hull{indices[cut].front().start, indices[cut].back().stop};
  const auto has_hull = [&](Run run) { return common_part(run, hull) == hull; };
  if (std::ranges::any_of(writable, has_hull)) return;
  // Each piece takes a mapping, so short gaps are closed.
  Runs wanted;
  for (const Runs& cluster :
       clusters_of(unite(writable, indices[cut]), dimensions[cut].extent() / 16 + 1))
    wanted.push_back({cluster.front().start, cluster.back().stop});
  const std::vector<int> outer = order();
  const auto visit = [&](const auto& self, size_t n, std::byte* first, Run run) -> void {
    const Dimension& d = dimensions[outer[n]];
    if (outer[n] == cut) return make_writable(first + d.offset(run.start), run.size() * d.stride);
    for (int64_t i = d.lo; i < d.hi; ++i) self(self, n + 1, first + d.offset(i), run);
  };
  for (const Run& run : subtract(wanted, writable)) visit(visit, 0, data, run);
  writable = std::move(wanted);
}

Field Field::scalar(Scalar value) {
  // Kernels read no vectors from it, so it needs neither alignment nor slack.
  auto memory = std::make_shared<int64_t>();
  Field field{value.dtype, {}, reinterpret_cast<std::byte*>(memory.get()), memory};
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
  Field copy = *this;
  if (distributed) {
    copy.distributed = std::make_shared<SliceAndGhosts>(*distributed);
    copy.distributed->note_write();
  }
  return with_zeros(std::move(copy), "a copy of a field");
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

Box Field::indices() const {
  Box box{static_cast<int>(dimensions.size())};
  for (int d = 0; d < box.rank; ++d) {
    box.start[d] = dimensions[d].lo;
    box.stop[d] = dimensions[d].lo + dimensions[d].count();
  }
  return box;
}

std::vector<int64_t> Field::counts() const {
  std::vector<int64_t> all(dimensions.size());
  std::ranges::transform(dimensions, all.begin(), &Dimension::count);
  return all;
}

int64_t Field::resident_bytes() const {
  const auto [first, last] = extremes_of(*this);
  return first == last ? 0 : fencil::resident_bytes(data + first, last - first);
}

Run Field::addresses() const {
  const auto [first, last] = extremes_of(*this);
  return {reinterpret_cast<intptr_t>(data) + first, reinterpret_cast<intptr_t>(data) + last};
}

std::string Field::type_text() const {
  std::string axes;
  for (const Dimension& d : dimensions) {
    axes += fmt::format("{}{}: {}{}", axes.empty() ? "[" : ", ", d.axis,
                        d.lo == 0 ? "" : fmt::format("{} .. ", d.lo), d.lo + d.count());
  }
  return std::string(name_of(dtype)) + axes + (axes.empty() ? "" : "]");
}

bool Field::is_renumbered() const {
  return std::ranges::any_of(dimensions, [](const Dimension& d) { return d.numbering != nullptr; });
}

bool Field::has_blocks() const {
  return std::ranges::any_of(dimensions, [](const Dimension& d) { return d.block != 0; });
}

bool Field::is_same_view(const Field& other) const {
  return data == other.data && dtype == other.dtype && dimensions == other.dimensions;
}

bool Field::overlaps(const Field& other) const { return addresses().overlaps(other.addresses()); }

bool Field::elements_overlap() const {
  if (bounds().empty()) return false;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (const Dimension& d : dimensions) {
    axes.emplace_back(std::abs(d.stride), d.block == 0 ? d.extent() : d.block);
    if (d.block != 0) axes.emplace_back(std::abs(d.block_stride), (d.extent() - 1) / d.block + 1);
  }
  std::ranges::sort(axes);
  int64_t covered = 1;
  for (const auto& [stride, extent] : axes) {
    if (extent > 1 && stride < covered) return true;
    covered += (extent - 1) * stride;
  }
  return false;
}

}  // namespace fencil
