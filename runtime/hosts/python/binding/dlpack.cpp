#include "dlpack.hpp"

#include <nanobind/ndarray.h>

namespace fencil::python {
namespace {

/// The start of DLManagedTensorVersioned. nanobind reads the rest, but does not show the flags.
struct VersionedHeader {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(void*);
  uint64_t flags;
};

/// DLPACK_FLAG_BITMASK_IS_COPIED.
constexpr uint64_t is_copied_flag = 2;

bool has_copied_flag(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (!PyCapsule_IsValid(capsule.ptr(), name)) return false;
  const auto* header = static_cast<VersionedHeader*>(PyCapsule_GetPointer(capsule.ptr(), name));
  return (header->flags & is_copied_flag) != 0;
}

}  // namespace

Capsule request_capsule(nb::handle producer) {
  nb::dict options;
  options["max_version"] = nb::make_tuple(nb::dlpack::major_version, nb::dlpack::minor_version);
  options["copy"] = false;
  Capsule capsule;
  // Each attempt leaves out one more option, which the producer may not know or cannot meet.
  for (const char* next_to_go : {"copy", "max_version", ""}) {
    try {
      capsule.tensor = producer.attr("__dlpack__")(**options);
      capsule.is_copy |= has_copied_flag(capsule.tensor);
      break;
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      capsule.is_copy |= options.contains("copy") && error.matches(PyExc_BufferError);
      capsule.refusal = nb::str(error.value()).c_str();
    }
    if (options.contains(next_to_go)) nb::del(options[next_to_go]);
  }
  return capsule;
}

}  // namespace fencil::python
