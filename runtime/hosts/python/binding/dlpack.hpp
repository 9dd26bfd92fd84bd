// Asking a DLPack producer of any age for its own memory, and learning whether it gave a copy.
#pragma once

#include "errors.hpp"

namespace fencil::python {

struct Capsule {
  /// Null if the producer refused, and `refusal` then has its reason.
  nb::object tensor;
  std::string refusal;
  /// Whether the producer says that it copied. One from before DLPack 1.0 cannot say so.
  bool is_copy = false;
};

/// A copy is accepted only from a producer that gives nothing else.
Capsule request_capsule(nb::handle producer);

}  // namespace fencil::python
