#include "masks.hpp"

#include <cstring>

namespace fencil::python {
namespace {

/// `numpy.ma.getmask` reads this attribute too. The name lasts as long as the process.
nb::handle mask_attribute() {
  static PyObject* const name = PyUnicode_InternFromString("_mask");
  return name;
}

// A bound call asks before every run, and NumPy's `any` takes longer than a small run does.
bool any_is_set(nb::handle mask) {
  Py_buffer flags{};
  if (PyObject_GetBuffer(mask.ptr(), &flags, PyBUF_ANY_CONTIGUOUS) != 0) {
    PyErr_Clear();
    return static_cast<bool>(nb::bool_(nb::module_::import_("numpy").attr("any")(mask)));
  }
  const auto* bytes = static_cast<const char*>(flags.buf);
  // All bytes are 0 if the first is, and each equals the next.
  const bool any =
      flags.len > 0 && (bytes[0] != 0 || std::memcmp(bytes, bytes + 1, flags.len - 1) != 0);
  PyBuffer_Release(&flags);
  return any;
}

}  // namespace

nb::object masked_array_of(nb::handle exporter) {
  if (PyMemoryView_Check(exporter.ptr())) return masked_array_of(nb::getattr(exporter, "obj"));
  return PyObject_CheckBuffer(exporter.ptr()) && nb::hasattr(exporter, mask_attribute())
             ? nb::borrow(exporter)
             : nb::object();
}

void require_unmasked(nb::handle array, const std::string& name) {
  if (any_is_set(nb::getattr(array, mask_attribute())))
    fail(FENCIL_ERROR, "`" + name + "` has masked elements, and fencil has no masks",
         "give them a value with `.filled(value)`, such as NaN, or -1 for a missing neighbor");
}

}  // namespace fencil::python
