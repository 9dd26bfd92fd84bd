#include "runtime/io/lazy_array.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

namespace fencil {
namespace {

template <typename T>
std::vector<T> picked(const std::vector<T>& items, const std::vector<int>& order,
                      const T& otherwise) {
  std::vector<T> result(order.size(), otherwise);
  for (size_t d = 0; d < result.size(); ++d) {
    if (order[d] >= 0 && !items.empty()) result[d] = items[order[d]];
  }
  return result;
}

void cut(Part part, std::span<const int> order, int64_t elements,
         const std::function<void(const Part&)>& visit) {
  int64_t inner = 1;
  for (const int d : order.subspan(order.empty() ? 0 : 1)) inner *= part.shape[d];
  if (order.empty() || inner * part.shape[order[0]] <= elements) {
    visit(part);
    return;
  }
  const int d = order[0];
  const int64_t stop = part.start[d] + part.shape[d];
  for (; part.start[d] < stop; part.start[d] += part.shape[d]) {
    part.shape[d] = std::clamp<int64_t>(elements / inner, 1, stop - part.start[d]);
    cut(part, order.subspan(1), elements, visit);
  }
}

}  // namespace

LazyArray::LazyArray(Array array)
    : dtype(array.dtype),
      shape(array.shape),
      dimensions(array.dimensions),
      order(row_major(shape.size())) {
  read = [all = std::make_shared<const Array>(std::move(array))](const Part& part) {
    Array result = Array::zeros(all->dtype, part.shape);
    const int size = size_of(all->dtype);
    auto next = result.bytes.begin();
    for_each_stretch(all->shape, part, [&](int64_t first, int64_t count) {
      next = std::copy_n(all->bytes.begin() + first * size, count * size, next);
    });
    return result;
  };
}

Array LazyArray::whole() const {
  Array array = read(Part::whole(shape));
  array.dimensions = dimensions;
  return array;
}

std::vector<int> row_major(size_t rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

LazyArray transposed(const LazyArray& array, const std::vector<int>& order) {
  LazyArray result = array;
  result.shape = picked<int64_t>(array.shape, order, 1);
  if (!array.dimensions.empty()) result.dimensions = picked(array.dimensions, order, {});
  result.origin = picked<int64_t>(array.origin, order, 0);
  result.order.clear();
  std::vector<int> complete;
  for (int d = 0; d < std::ssize(order); ++d)
    order[d] < 0 ? result.order.push_back(d) : complete.push_back(order[d]);
  for (const int d : array.order) {
    const auto place = std::ranges::find(order, d);
    place == order.end() ? complete.push_back(d)
                         : result.order.push_back(static_cast<int>(place - order.begin()));
  }
  result.read = [array, order, complete](const Part& part) {
    Part source = Part::whole(array.shape);
    for (size_t d = 0; d < part.shape.size(); ++d) {
      if (order[d] < 0) continue;
      source.start[order[d]] = part.start[d];
      source.shape[order[d]] = part.shape[d];
    }
    Array values = array.read(source);
    if (!std::ranges::is_sorted(complete)) values = transposed(values, complete);
    values.shape = part.shape;
    values.dimensions.clear();
    return values;
  };
  if (const auto* shared = array.read.target<SharedValues>()) {
    const auto write = [inner = shared->write, order, rank = array.shape.size()](FilePlace place) {
      for (const int d : std::exchange(place.order, {})) {
        if (order[d] >= 0) place.order.push_back(order[d]);
      }
      for (const int d : row_major(rank)) {
        if (std::ranges::count(order, d) == 0) place.order.push_back(d);
      }
      return inner(place);
    };
    result.read = SharedValues{result.read, write};
  }
  return result;
}

LazyArray reordered(const LazyArray& array, size_t d, Order order) {
  if (order.empty()) return array;
  LazyArray result = array;
  result.read = [array, d,
                 all = std::make_shared<const Order>(std::move(order))](const Part& part) {
    Array values = Array::zeros(array.dtype, part.shape);
    if (values.bytes.empty()) return values;
    const std::span wanted = std::span(*all).subspan(part.start[d], part.shape[d]);
    const auto [first, last] = std::ranges::minmax(wanted);
    Part around = part;
    around.start[d] = first;
    around.shape[d] = last - first + 1;
    const Array source = array.read(around);
    const int64_t row = byte_size(array.dtype, {part.shape.begin() + d + 1, part.shape.end()});
    auto to = values.bytes.begin();
    for (auto from = source.bytes.begin(); to != values.bytes.end();
         from += around.shape[d] * row) {
      for (const int64_t position : wanted)
        to = std::copy_n(from + (position - first) * row, row, to);
    }
    return values;
  };
  return result;
}

bool write_together(const LazyArray& array, const std::string& path, int64_t offset,
                    bool is_big_endian) {
  const auto* shared = array.read.target<SharedValues>();
  return shared && shared->write({path, offset, row_major(array.shape.size()), is_big_endian});
}

Order inverse(const Order& order) {
  Order result(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

void for_each_part(const Part& whole, const std::vector<int>& order, int64_t elements,
                   const std::function<void(const Part&)>& visit) {
  if (std::ranges::count(whole.shape, 0) == 0)
    cut(whole, order, std::max<int64_t>(elements, 1), visit);
}

void for_each_stretch(const std::vector<int64_t>& shape, const Part& part,
                      const std::function<void(int64_t first, int64_t count)>& visit) {
  int64_t length = 1;
  for (size_t d = shape.size(); d-- > 0;) {
    length *= part.shape[d];
    if (part.shape[d] != shape[d]) break;
  }
  for_each_part(part, row_major(shape.size()), length, [&](const Part& stretch) {
    int64_t first = 0;
    for (size_t d = 0; d < shape.size(); ++d) first = first * shape[d] + stretch.start[d];
    visit(first, length);
  });
}

}  // namespace fencil
