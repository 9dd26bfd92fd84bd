// Python's arrays as fencil_array, and back. Nothing here copies elements.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "errors.hpp"

namespace fencil::python {

/// An array with what its shape and strides cannot say. An empty list stands for zeros.
struct View {
  nb::object array;
  std::vector<int64_t> origin;
  std::vector<int64_t> halo_before;
  std::vector<int64_t> halo_after;
  /// The number of elements of a location that is stored in blocks.
  std::optional<int64_t> blocked;
};

struct Borrowed {
  fencil_array array{};
  /// Keeps the memory where it is. Dropping it needs the GIL.
  std::shared_ptr<void> loan;
};

/// `value` is a View, or offers the buffer protocol or DLPack. Messages call it `name`. `axes` are
/// those that it is to have on `mesh`, joined by commas.
Borrowed borrow(nb::handle value, const std::string& name, std::string_view axes = {},
                const Mesh& mesh = {});

/// A read-only NumPy array that keeps `owner` alive.
nb::object to_numpy(const fencil_array& array, nb::handle owner);

const char* dtype_name(int type);
size_t dtype_bytes(int type);

}  // namespace fencil::python
