#include "runtime/data/field.hpp"

#include <algorithm>

#include <numeric>

#include "frontend/support/error.hpp"
#include "runtime/data/memory.hpp"

namespace fencil {
namespace {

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

/// A distributed field's dimensions from the outermost to the last one of which the rank owns only
/// a part. The slice has no gaps within the others. Dimensions of one position are left out.
std::vector<int> dimensions_with_gaps(const Field& field) {
  std::vector<int> order = field.order();
  std::erase_if(order, [&](int d) { return field.dimensions[d].extent() == 1; });
  while (!order.empty() &&
         field.slice().extent(order.back()) == field.dimensions[order.back()].extent())
    order.pop_back();
  return order;
}

Pieces pieces_of(const Field& field) {
  return dimensions_with_gaps(field).size() > 1 ? Pieces::Many : Pieces::Few;
}

void commit_indices(const Field& field, const ProductSet& indices) {
  // Pieces that are closer than this share a page, or nearly.
  constexpr int64_t kGap = 4096;
  const std::vector<int> order = dimensions_with_gaps(field);
  Runs offsets;
  const auto visit = [&](const auto& self, size_t n, int64_t first) -> void {
    const Dimension& d = field.dimensions[order[n]];
    for (const Run& run : indices[order[n]]) {
      if (n + 1 == order.size()) {
        append(offsets, {first + d.offset(run.start), first + d.offset(run.stop)});
        continue;
      }
      for (int64_t i = run.start; i < run.stop; ++i) self(self, n + 1, first + d.offset(i));
    }
  };
  visit(visit, 0, 0);
  const Pieces pieces = pieces_of(field);
  for (const Runs& close : clusters_of(offsets, kGap))
    commit(field.data + close.front().start, close.back().stop - close.front().start, pieces);
}

/// Gives new memory to `field`, whose strides and `distributed` are already set.
Field with_zeros(Field field, const std::string& what) {
  const auto [first, last] = extremes_of(field);
  const auto adopt = [&](std::shared_ptr<std::byte> memory) {
    field.data = memory.get() - first;
    field.owner = std::move(memory);
  };
  SliceAndGhosts* part = field.distributed.get();
  if (!part || part->array || part->partition().is_hosts() || last == first ||
      dimensions_with_gaps(field).empty()) {
    adopt(allocate_zeros(last - first, what));
    return field;
  }
  // A field on a mesh has addresses only for the rank's slice and halo.
  const bool is_on_mesh = part->partition().owners != nullptr;
  adopt(reserve(last - first, part->slice().volume() * size_of(field.dtype),
                is_on_mesh ? Pieces::Few : pieces_of(field), what));
  if (const std::vector<int> cut = dimensions_with_gaps(field); cut.size() == 1) {
    const Dimension& rows = field.dimensions[cut[0]];
    prefer_huge_pages(field.data + rows.offset(part->slice().start[cut[0]]),
                      part->slice().extent(cut[0]) * rows.stride);
  }
  if (is_on_mesh) {
    commit(field.data + first, last - first, Pieces::Few);
  } else {
    part->committed = ProductSet(field.dimensions.size());
    field.make_room(part->own());
  }
  return field;
}

}  // namespace

Field Field::allocate(DType dtype, std::vector<Dimension> dimensions, const std::vector<int>& order,
                      std::shared_ptr<SliceAndGhosts> distributed) {
  int64_t bytes = size_of(dtype);
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    const bool is_row = d == order.rbegin();
    dimensions[*d].stride = bytes;
    bytes = padded(checked_product(bytes, dimensions[*d].extent()), is_row);
    dimensions[*d].is_padded = is_row && bytes % kCacheLine == 0;
  }
  return with_zeros({dtype, std::move(dimensions), nullptr, nullptr, std::move(distributed)},
                    "a field");
}

void Field::make_room(const ProductSet& indices) const {
  if (!distributed->committed || is_empty(indices)) return;
  ProductSet& committed = *distributed->committed;
  const auto is_within = [](const Runs& runs, const Runs& all) {
    return std::ranges::all_of(runs, [&](Run run) {
      return std::ranges::any_of(all, [&](Run one) { return common_part(one, run) == run; });
    });
  };
  if (std::ranges::equal(indices, committed, is_within)) return;
  ProductSet wanted(dimensions.size());
  for (size_t d = 0; d < wanted.size(); ++d) {
    // Short gaps are closed, which keeps the pieces few.
    const int64_t gap = std::min(dimensions[d].extent() / 16, slice().extent(d)) + 1;
    for (const Runs& cluster : clusters_of(unite(committed[d], indices[d]), gap))
      wanted[d].push_back({cluster.front().start, cluster.back().stop});
  }
  Region added(wanted);
  added.remove(committed);
  for (const ProductSet& product : added.products()) commit_indices(*this, product);
  committed = std::move(wanted);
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
