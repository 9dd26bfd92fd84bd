// Copies or exchanges a box of values between two fields that have the same dimensions.
#pragma once

#include "runtime/data/field.hpp"

namespace fencil {

/// A transfer names its fields by their memory, so it stays right when fields swap theirs.
struct Transfer {
  enum class Kind : uint8_t { Copy, Exchange };

  Kind kind = Kind::Copy;
  /// Has the type and the dimensions of both fields. It is neither distributed nor blocked.
  const Field* shape = nullptr;
  /// The `data` of the two fields.
  std::byte* to = nullptr;
  std::byte* from = nullptr;
  /// In storage positions.
  Box box;

  /// Moves the values of `part`, which lies within `box`. It allocates nothing.
  void run(const Box& part) const;
};

}  // namespace fencil
