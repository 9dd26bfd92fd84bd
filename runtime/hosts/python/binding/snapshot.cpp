#include "snapshot.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace fencil::python {
namespace {

/// Calls `visit(start, bytes)` for each stretch of adjacent entries, until that returns false.
template <typename Visit>
bool all_stretches(const fencil_array& table, const Visit& visit) {
  int inner = std::abs(table.strides[0]) < std::abs(table.strides[1]) ? 0 : 1;
  if (table.shape[inner] == 1) inner = 1 - inner;
  std::array counts{table.shape[inner], table.shape[1 - inner]};
  const std::array strides{table.strides[inner], table.strides[1 - inner]};
  auto bytes = static_cast<int64_t>(dtype_bytes(table.type));
  for (int d = 0; d < 2 && strides[d] == bytes; ++d) bytes *= std::exchange(counts[d], 1);
  const auto* data = static_cast<const char*>(table.data);
  for (int64_t line = 0; bytes > 0 && line < counts[1]; ++line)
    for (int64_t n = 0; n < counts[0]; ++n)
      if (!visit(data + line * strides[1] + n * strides[0], bytes)) return false;
  return true;
}

}  // namespace

Snapshot::Snapshot(nb::handle table, std::string name) : name_(std::move(name)) {
  const Borrowed borrowed = borrow(table, name_);
  form_ = borrowed.array;
  if (form_.rank != 2)
    fail(FENCIL_ERROR, "the table of " + name_ + " has " + std::to_string(form_.rank) + " axes",
         "a table is an array of (element, slot)");
  entries_.reserve(form_.shape[0] * form_.shape[1] * dtype_bytes(form_.type));
  all_stretches(form_, [&](const char* start, int64_t bytes) {
    entries_.insert(entries_.end(), start, start + bytes);
    return true;
  });
}

bool Snapshot::matches(nb::handle table) const {
  const Borrowed borrowed = borrow(table, name_);
  const fencil_array& now = borrowed.array;
  if (now.type != form_.type || now.rank != 2 || !std::ranges::equal(now.shape, form_.shape) ||
      !std::ranges::equal(now.strides, form_.strides))
    return false;
  const char* kept = entries_.data();
  return all_stretches(now, [&](const char* start, int64_t bytes) {
    return std::memcmp(start, std::exchange(kept, kept + bytes), bytes) == 0;
  });
}

}  // namespace fencil::python
