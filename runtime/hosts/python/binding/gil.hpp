// Letting go of the GIL, also on a daemon thread that outlives the interpreter.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace fencil::python {

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(state_); }

 private:
  // Before 3.14, a Python that is exiting ends a thread that asks for the GIL by unwinding its
  // stack, which aborts the process at a destructor. The thread sleeps instead, as it does in 3.14.
  [[gnu::noinline]] static void take_back(PyThreadState* state) {
    struct SleepIfUnwound {
      bool returned = false;
      ~SleepIfUnwound() {
        while (!returned) pause();
      }
    } guard;
    PyEval_RestoreThread(state);
    guard.returned = true;
  }

  PyThreadState* state_;
};

}  // namespace fencil::python
