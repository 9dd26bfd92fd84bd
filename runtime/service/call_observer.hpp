// Lets a tool, such as the profiler, watch every call of a runtime without the service knowing it.
#pragma once

#include "jit/code/code_cache.hpp"
#include "runtime/engines/compiled/loop_observer.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {

/// Watches one fencil that has been compiled for its fields.
class CallObserver : public Observer, public LoopObserver {};

/// What is known once a fencil is ready to run. The references outlive the observer, but for
/// `fencil` and `laps`.
struct ReadyCall {
  const Fencil& fencil;
  Environment& environment;
  /// Null if the fencil is interpreted.
  const Compilation* compilation;
  const std::shared_ptr<Scheduler>& scheduler;
  /// The steps that came before the compilation's own.
  const Laps& laps;
  CodeOrigin origin;
};

/// Safe to share between threads.
class ObserverFactory {
 public:
  virtual ~ObserverFactory() = default;
  virtual std::unique_ptr<CallObserver> observe(const ReadyCall& call) = 0;
};

}  // namespace fencil
