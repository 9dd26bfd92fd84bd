#include "argument.hpp"

#include <cstring>

namespace fencil::python {
namespace {

Scalar copy_scalar(int type, const void* value) {
  Scalar scalar{type};
  std::memcpy(&scalar.bytes, value, dtype_bytes(type));
  return scalar;
}

template <typename T>
Scalar scalar_of(T value) {
  return copy_scalar(type_of<T>(), &value);
}

Scalar from_integer(nb::handle value, const Parameter& parameter) {
  if (int64_t number = 0; nb::try_cast(value, number)) return scalar_of(number);
  if (uint64_t number = 0; nb::try_cast(value, number)) return scalar_of(number);
  if (double number = 0; parameter.type >= FENCIL_FLOAT32 && nb::try_cast(value, number))
    return scalar_of(number);
  fail(FENCIL_ERROR,
       "the value of `" + parameter.name + "` does not fit " + dtype_name(parameter.type));
}

}  // namespace

Argument to_argument(nb::handle value, const Parameter& parameter, const Mesh& mesh) {
  if (PyBool_Check(value.ptr())) return scalar_of(value.ptr() == Py_True);
  if (PyLong_Check(value.ptr())) return from_integer(value, parameter);
  if (PyFloat_Check(value.ptr())) return scalar_of(PyFloat_AsDouble(value.ptr()));
  if (!PyObject_CheckBuffer(value.ptr())) {
    if (nb::isinstance<Field>(value)) return nb::cast<Field>(value);
    if (parameter.rank == 0 && !nb::hasattr(value, "__dlpack__"))
      fail(FENCIL_BAD_USAGE, "`" + parameter.name +
                                 "` takes a number, and is given a value of type " +
                                 nb::inst_name(value).c_str());
  }
  Borrowed borrowed = borrow(value, parameter.name, parameter.axes, mesh);
  const fencil_array& array = borrowed.array;
  // A NumPy scalar is a value like a float, and not memory that happens to be read-only. Unlike an
  // array, it has no `__setitem__`.
  if (array.rank == 0 && (array.flags & FENCIL_READ_ONLY) && PyObject_CheckBuffer(value.ptr()) &&
      !PyType_GetSlot(Py_TYPE(value.ptr()), Py_mp_ass_subscript))
    return copy_scalar(array.type, array.data);
  if (parameter.is_output) require_output_in_place(borrowed, parameter.name);
  return borrowed;
}

void bind(const Call& call, const std::string& name, const Argument& argument) {
  if (const auto* scalar = std::get_if<Scalar>(&argument))
    check(fencil_call_set_scalar(call.get(), name.c_str(), scalar->type, &scalar->bytes));
  else if (const auto* field = std::get_if<Field>(&argument))
    call.bind(name, *field);
  else
    call.bind(name, std::get<Borrowed>(argument).array);
}

Scalar get_scalar(const Call& call, const Parameter& parameter) {
  Scalar scalar{parameter.type};
  check(fencil_call_get_scalar(call.get(), parameter.name.c_str(), scalar.type, &scalar.bytes));
  return scalar;
}

nb::object get_number(const Call& call, const Parameter& parameter) {
  switch (parameter.type) {
    case FENCIL_BOOL: return nb::bool_(call.scalar<bool>(parameter.name));
    case FENCIL_FLOAT32:
    case FENCIL_FLOAT64: return nb::float_(call.scalar<double>(parameter.name));
    case FENCIL_UINT64: return nb::int_(call.scalar<uint64_t>(parameter.name));
    default: return nb::int_(call.scalar<int64_t>(parameter.name));
  }
}

}  // namespace fencil::python
