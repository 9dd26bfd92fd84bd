#include "signals.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <atomic>
#include <memory>
#include <utility>

namespace fencil::python {
namespace {

namespace nb = nanobind;
using Clock = std::chrono::steady_clock;

std::atomic<unsigned long> main_thread = 0;
// Only the main thread uses these two. The exception is a plain pointer, since Python is gone by
// the time that static objects are destroyed.
constinit Clock::duration last_look{};
nb::python_error* raised = nullptr;

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

int has_handler_raised(void* /*context*/) noexcept {
  if (!is_main_thread() || Clock::now().time_since_epoch() - last_look < signal_interval) return 0;
  const nb::gil_scoped_acquire gil;
  const bool has_raised = PyErr_CheckSignals() != 0;
  if (has_raised) delete std::exchange(raised, new (std::nothrow) nb::python_error());
  last_look = Clock::now().time_since_epoch();
  return has_raised ? 1 : 0;
}

}  // namespace

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

void stop_on_signals(const Call& call) { call.stop_when(has_handler_raised); }

bool restore_handlers_exception() {
  if (!is_main_thread() || !raised) return false;
  std::unique_ptr<nb::python_error>(std::exchange(raised, nullptr))->restore();
  return true;
}

}  // namespace fencil::python
