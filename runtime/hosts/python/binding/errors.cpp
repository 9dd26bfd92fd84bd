#include "errors.hpp"

namespace fencil::python {
namespace {

// These last as long as the process, like the translator that raises them.
PyObject* error_type = nullptr;
PyObject* usage_error_type = nullptr;
PyObject* interrupted_type = nullptr;

PyObject* type_for(fencil_status status) {
  if (status == FENCIL_OUT_OF_MEMORY) return PyExc_MemoryError;
  if (status == FENCIL_INTERRUPTED) return interrupted_type;
  return status == FENCIL_BAD_USAGE ? usage_error_type : error_type;
}

PyObject* new_exception(const char* name, const char* doc, nb::handle bases) {
  PyObject* type = PyErr_NewExceptionWithDoc(name, doc, bases.ptr(), nullptr);
  if (!type) throw nb::python_error();
  return type;
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt))
      return {FENCIL_INTERRUPTED, std::string("error: ") + nb::repr(error.value()).c_str()};
    if (error.matches(error_type)) {
      return {error.matches(usage_error_type) ? FENCIL_BAD_USAGE : FENCIL_ERROR,
              nb::str(error.value()).c_str()};
    }
    return {FENCIL_ERROR, std::string("error: ") + nb::repr(error.value()).c_str()};
  } catch (const std::exception& error) {
    return {FENCIL_ERROR, std::string("error: ") + error.what()};
  }
}

}  // namespace

void define_errors(nb::module_& module) {
  error_type = new_exception("fencil.Error", "A wrong program, value, array, table or file.",
                             PyExc_Exception);
  usage_error_type =
      new_exception("fencil.UsageError", "A call that is wrong whatever the data.",
                    nb::make_tuple(nb::handle(error_type), nb::handle(PyExc_TypeError)));
  interrupted_type =
      new_exception("fencil.Interrupted", "A signal has stopped the run on another rank.",
                    nb::make_tuple(nb::handle(error_type), nb::handle(PyExc_KeyboardInterrupt)));
  module.attr("Interrupted") = nb::handle(interrupted_type);
  module.attr("Error") = nb::handle(error_type);
  module.attr("UsageError") = nb::handle(usage_error_type);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Failure& failure) {
      PyErr_SetObject(type_for(failure.status()), decode(failure.what()).ptr());
    }
  });
}

void fail(fencil_status status, const std::string& cause, const std::string& remedy) {
  throw Failure(status, "error: " + cause + (remedy.empty() ? "" : "\nnote: " + remedy));
}

nb::str decode(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void share_failure(const Runtime& runtime) {
  const Failure failure = current_failure();
  const WithoutGil released;
  fencil_runtime_agree(runtime.get(), failure.status(), failure.what());
}

}  // namespace fencil::python
