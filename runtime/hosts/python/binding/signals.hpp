// Lets Python's signal handlers run between the rounds of a fencil's loop, so that Ctrl-C ends it.
#pragma once

#include <chrono>
#include <fencil/fencil.hpp>

namespace fencil::python {

/// A look at the signals takes the GIL, for which a busy Python thread makes one wait 5 ms.
inline constexpr std::chrono::milliseconds signal_interval{50};

/// Finds the thread that handles signals. It is called once, with the GIL.
void find_main_thread();

/// Makes the runs of `call` stop when a signal handler raises.
void stop_on_signals(const Call& call);

/// Sets the exception of the handler that has stopped this thread's run as Python's current one.
/// Returns false if there is none. Needs the GIL.
bool restore_handlers_exception();

}  // namespace fencil::python
