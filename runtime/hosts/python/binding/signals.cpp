#include "signals.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <atomic>
#include <memory>
#include <utility>

#include "errors.hpp"

namespace fencil::python {
namespace {

namespace nb = nanobind;
using Clock = std::chrono::steady_clock;

std::atomic<unsigned long> main_thread = 0;
// Only the main thread uses these. They are plain pointers, since Python is gone by the time that
// static objects are destroyed.
constinit Clock::duration last_look{};
nb::python_error* raised = nullptr;
PyObject* progress_hook = nullptr;
bool has_shown_progress = false;

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

/// `context` is the call that runs.
int ask_python(void* context) noexcept {
  if (!is_main_thread() || Clock::now().time_since_epoch() - last_look < signal_interval) return 0;
  const nb::gil_scoped_acquire gil;
  double share = 0;
  if (PyErr_CheckSignals() == 0 && progress_hook &&
      fencil_call_progress(static_cast<fencil_call*>(context), &share) == FENCIL_OK) {
    has_shown_progress = true;
    Py_XDECREF(PyObject_CallFunction(progress_hook, "sd", raised ? "finishing" : "running", share));
  }
  last_look = Clock::now().time_since_epoch();
  if (!PyErr_Occurred()) return 0;
  const bool is_second = raised != nullptr;
  delete std::exchange(raised, new (std::nothrow) nb::python_error());
  return is_second ? FENCIL_STOP_NOW : 1;
}

}  // namespace

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

void set_progress_hook(nb::callable hook) {
  Py_XDECREF(std::exchange(progress_hook, hook.release().ptr()));
}

void stop_on_signals(const Call& call) { call.stop_when(ask_python, call.get()); }

void end_watch(const Failure* failure) {
  if (!is_main_thread()) return;
  const std::unique_ptr<nb::python_error> own(std::exchange(raised, nullptr));
  if (std::exchange(has_shown_progress, false))
    nb::handle{progress_hook}(failure ? "stopped" : "done", 1.0);
  if (!own) return;
  // The failure says what has become of the outputs.
  if (failure)
    own->value().attr("add_note")(decode(failure->what()).attr("removeprefix")("error: "));
  throw std::move(*own);
}

}  // namespace fencil::python
