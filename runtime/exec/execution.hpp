// The backend that runs compiled kernels, and what its statements share.
#pragma once

#include "runtime/exec/compiler.hpp"
#include "runtime/exec/loop_observer.hpp"
#include "runtime/exec/sequence.hpp"
#include "runtime/exec/wavefront.hpp"
#include "runtime/memory.hpp"

namespace fencil {

struct Counters {
  /// Mesh elements that were assigned, and those of them that colorized kernels computed.
  int64_t assigned = 0;
  int64_t colorized = 0;
  /// Elements that were copied because a statement overwrites what it reads.
  int64_t copied = 0;
  /// Stages that were computed whole, and not tile by tile.
  int64_t stored = 0;
  /// Statements that ran in a wavefront with others.
  int64_t in_wavefronts = 0;
  /// Points that were computed while messages were under way.
  int64_t overlapped = 0;
  /// That this rank has sent with ghosts.
  int64_t messages = 0;
  int64_t message_bytes = 0;
};

class Execution final : public Executor {
 public:
  Execution(Environment& fields, const Compilation& code, Scheduler& threads, const Tuning& tuning);

  std::unique_ptr<Step> make_step(const Statement& statement) override;
  void run(std::span<Step* const> steps) override;
  /// A step's sets have changed.
  void forget_wavefronts() { wavefronts_.clear(); }

  Environment& environment;
  const Compilation& compilation;
  Scheduler& scheduler;
  const CacheSizes caches;
  Workspace workspace{scheduler.workers()};
  Coverage coverage{environment};
  Counters counters;
  /// May be null.
  LoopObserver* loop_observer = nullptr;

 private:
  /// For as many of the first steps as can and should run together, which may be just one.
  Wavefront plan_wavefront(std::span<Step* const> steps) const;
  void run_as(const Wavefront& wave, std::span<Step* const> steps);

  /// By first step.
  std::map<const Step*, Wavefront> wavefronts_;
};

}  // namespace fencil
