// A dense array as files hold it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "frontend/ir/dtype.hpp"

namespace fencil {

/// Row-major, in the host's byte order. A bool is one byte, 0 or 1.
struct Array {
  DType dtype = DType::Float64;
  std::vector<int64_t> shape;
  /// One name per dimension where the file has names, otherwise empty.
  std::vector<std::string> dimensions;
  std::vector<std::byte> bytes;

  /// Zeros. Throws Error if the size overflows.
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

}  // namespace fencil
