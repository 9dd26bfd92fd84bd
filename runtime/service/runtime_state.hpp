// What all programs of one host share: threads, ranks and compiled code.
#pragma once

#include "jit/code/code_cache.hpp"
#include "runtime/data/distribution.hpp"
#include "runtime/data/failures.hpp"
#include "runtime/service/call_observer.hpp"

namespace fencil {

class RuntimeState {
 public:
  /// Gives the runtime's profiler, or null. `is_wanted` says whether the options ask for one.
  using FindProfiler =
      std::function<std::shared_ptr<ObserverFactory>(bool is_wanted, const Wording&)>;

  /// `host` is the Fortran handle of the host's communicator, if it has given one.
  /// `wording` is used if the options word no remedy.
  RuntimeState(const char* const* options, std::optional<int> host, Wording wording,
               const FindProfiler& find_profiler);

  const std::shared_ptr<Scheduler>& scheduler() const { return scheduler_; }
  const std::shared_ptr<CodeCache>& cache() const { return cache_; }
  const Distribution& distribution() const { return distribution_; }
  /// Null unless the runtime profiles its calls.
  const std::shared_ptr<ObserverFactory>& profiler() const { return profiler_; }
  bool has_symbols() const { return has_symbols_; }
  /// How the host's interface words remedies.
  const Wording& wording() const { return wording_; }

  /// The communicator, which is null in one process. Throws once it has been closed.
  Communicator* ranks() const;
  void together(const std::function<void()>& work) const { fencil::together(ranks(), work); }

 private:
  void configure(const char* const* words, const FindProfiler& find_profiler);

  std::shared_ptr<Scheduler> scheduler_;
  std::shared_ptr<CodeCache> cache_;
  Distribution distribution_;
  std::shared_ptr<ObserverFactory> profiler_;
  bool has_symbols_ = false;
  Wording wording_;
};

}  // namespace fencil
