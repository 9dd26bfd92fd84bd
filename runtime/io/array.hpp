// A dense array as files hold it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "frontend/ir/dtype.hpp"

namespace fencil {

/// The elements are row-major, in the machine's byte order. A bool is one byte, 0 or 1.
struct Array {
  DType dtype = DType::Float64;
  std::vector<int64_t> shape;
  /// One name per dimension where the file has names, otherwise empty.
  std::vector<std::string> dimensions;
  std::vector<std::byte> bytes;

  /// Returns zeros. Throws Error if the size overflows, or exceeds the available memory.
  static Array zeros(DType dtype, std::vector<int64_t> shape);

  int64_t size() const { return static_cast<int64_t>(bytes.size()) / size_of(dtype); }
  template <typename T>
  T* data() {
    return reinterpret_cast<T*>(bytes.data());
  }
  template <typename T>
  const T* data() const {
    return reinterpret_cast<const T*>(bytes.data());
  }
};

/// The bytes of a dense array. Throws Error if an extent is negative or the size overflows.
int64_t byte_size(DType dtype, const std::vector<int64_t>& shape);

/// Dimension `d` of the result is dimension `order[d]` of `array`.
Array transposed(const Array& array, const std::vector<int>& order);

/// Every element as a float64.
std::vector<double> to_doubles(const Array& array);

/// "(3, 4)", for messages.
std::string shape_text(const std::vector<int64_t>& shape);

}  // namespace fencil
