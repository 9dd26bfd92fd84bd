#include "runtime/io/array.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

/// One dimension of a copy. Its strides count elements.
struct CopyAxis {
  int64_t extent = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

/// Copies in square tiles, so that both sides use whole cache lines.
template <typename T>
void copy_plane(const T* from, T* to, const CopyAxis& outer, const CopyAxis& inner) {
  constexpr int64_t kTile = 32;
  for (int64_t i0 = 0; i0 < outer.extent; i0 += kTile) {
    for (int64_t j0 = 0; j0 < inner.extent; j0 += kTile) {
      const int64_t i1 = std::min(i0 + kTile, outer.extent);
      const int64_t j1 = std::min(j0 + kTile, inner.extent);
      for (int64_t i = i0; i < i1; ++i) {
        for (int64_t j = j0; j < j1; ++j) {
          to[i * outer.to_stride + j * inner.to_stride] =
              from[i * outer.from_stride + j * inner.from_stride];
        }
      }
    }
  }
}

template <typename T>
void copy_axes(const T* from, T* to, const CopyAxis* axes, size_t count) {
  if (count == 2) return copy_plane(from, to, axes[0], axes[1]);
  for (int64_t i = 0; i < axes->extent; ++i) {
    copy_axes(from + i * axes->from_stride, to + i * axes->to_stride, axes + 1, count - 1);
  }
}

std::vector<int64_t> strides_of(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t d = shape.size(); d > 1; --d) strides[d - 2] = strides[d - 1] * shape[d - 1];
  return strides;
}

}  // namespace

int64_t byte_size(DType dtype, const std::vector<int64_t>& shape) {
  int64_t bytes = size_of(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0) fail("the shape {} has a negative extent", shape_text(shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      fail("an array of shape {} is too large", shape_text(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

Array Array::zeros(DType dtype, std::vector<int64_t> shape) {
  const int64_t bytes = byte_size(dtype, shape);
  require_memory(bytes, fmt::format("a {} array of shape {}", name_of(dtype), shape_text(shape)));
  return {.dtype = dtype, .shape = std::move(shape), .bytes = std::vector<std::byte>(bytes)};
}

Array transposed(const Array& array, const std::vector<int>& order) {
  expect(order.size() == array.shape.size(), "a transposition names every dimension");
  if (std::ranges::is_sorted(order)) return array;
  std::vector<int64_t> shape(order.size());
  std::ranges::transform(order, shape.begin(), [&](int d) { return array.shape[d]; });
  Array result = Array::zeros(array.dtype, shape);
  if (!array.dimensions.empty()) {
    for (const int d : order) result.dimensions.push_back(array.dimensions[d]);
  }
  if (result.bytes.empty()) return result;

  const std::vector<int64_t> from = strides_of(array.shape);
  const std::vector<int64_t> to = strides_of(shape);
  std::vector<CopyAxis> axes(order.size());
  for (size_t d = 0; d < order.size(); ++d) axes[d] = {shape[d], from[order[d]], to[d]};
  // The tiles span the result's innermost axis and the source's.
  std::ranges::sort(axes.begin(), axes.end() - 1, std::greater{}, &CopyAxis::from_stride);
  dispatch(array.dtype, [&]<typename T>(T) {
    copy_axes(array.data<T>(), result.data<T>(), axes.data(), axes.size());
  });
  return result;
}

std::vector<double> to_doubles(const Array& array) {
  return dispatch(array.dtype, [&]<typename T>(T) {
    return std::vector<double>(array.data<T>(), array.data<T>() + array.size());
  });
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + ")";
}

}  // namespace fencil
