#include "runtime/io/lazy_array.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>

namespace fencil {
namespace {

template <typename T>
std::vector<T> picked(const std::vector<T>& items, const std::vector<int>& order) {
  std::vector<T> result(items.empty() ? 0 : order.size());
  for (size_t d = 0; d < result.size(); ++d) result[d] = items[order[d]];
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
  result.shape = picked(array.shape, order);
  result.dimensions = picked(array.dimensions, order);
  result.origin = picked(array.origin, order);
  result.order.clear();
  std::vector<int> complete = order;
  for (const int d : array.order) {
    const auto place = std::ranges::find(order, d);
    place == order.end() ? complete.push_back(d)
                         : result.order.push_back(static_cast<int>(place - order.begin()));
  }
  result.read = [array, complete](const Part& part) {
    Part source = Part::whole(array.shape);
    for (size_t d = 0; d < part.shape.size(); ++d) {
      source.start[complete[d]] = part.start[d];
      source.shape[complete[d]] = part.shape[d];
    }
    Array values = array.read(source);
    if (!std::ranges::is_sorted(complete)) values = transposed(values, complete);
    values.shape = part.shape;
    values.dimensions.clear();
    return values;
  };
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
