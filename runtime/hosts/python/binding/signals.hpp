// Lets Python's signal handlers run during a long call, so that Ctrl-C ends it, and tells Python
// how far the call has come.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <fencil/fencil.hpp>

#include "gil.hpp"

namespace fencil::python {

/// A look at the signals takes the GIL, for which a busy Python thread makes one wait 5 ms.
inline constexpr std::chrono::milliseconds signal_interval{50};

/// Finds the thread that handles signals. It is called once, with the GIL.
void find_main_thread();

/// While a run on the main thread lasts, `hook(state, share)` is called with "running", or with
/// "finishing" once a handler has raised. If it was called, it gets "done" or "stopped" at the end.
void set_progress_hook(nanobind::callable hook);

/// Makes the runs of `call` stop when a signal handler raises. They must go through watched().
void stop_on_signals(const Call& call);

/// Throws what a handler has raised during the work that has just ended, if anything. `failure` is
/// null if the work was finished all the same.
void end_watch(const Failure* failure);

/// Does `work` without the GIL, which the caller has.
template <typename Work>
void watched(const Work& work) {
  try {
    const WithoutGil released;
    work();
  } catch (const Failure& failure) {
    end_watch(&failure);
    throw;
  }
  end_watch(nullptr);
}

}  // namespace fencil::python
