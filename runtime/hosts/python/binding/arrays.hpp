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
  /// The memory stays in place while the loan exists. Dropping the loan needs the GIL.
  std::shared_ptr<void> loan;
  /// Whether the exporter says that this is a copy of its memory.
  bool is_copy = false;
  /// The exporter, if the memory might be a copy. Null if the memory is certainly the exporter's
  /// own.
  nb::object doubted;
  /// The array if it has a mask, which may come to hide elements while the memory is borrowed.
  nb::object masked;
};

/// `value` is a View, or offers the buffer protocol or DLPack. Messages call it `name`. `axes` are
/// those that it is to have on `mesh`, joined by commas. An array with masked elements is refused.
Borrowed borrow(nb::handle value, const std::string& name, std::string_view axes = {},
                const Mesh& mesh = {});

/// Says whether the array with this `id` has FENCIL_PADDED. Views of it never do. The caller must
/// take that back before the array is gone.
void set_padded(uintptr_t id, bool is_padded);

/// Fails if the exporter has handed over a copy. `harm` says what would come of using one.
void require_in_place(const Borrowed& borrowed, const std::string& name, const char* harm);
inline void require_output_in_place(const Borrowed& borrowed, const std::string& name) {
  require_in_place(borrowed, name, "what fencil writes would be lost");
}

/// A read-only NumPy array that keeps `owner` alive.
nb::object to_numpy(const fencil_array& array, nb::handle owner);

const char* dtype_name(int type);
size_t dtype_bytes(int type);

}  // namespace fencil::python
