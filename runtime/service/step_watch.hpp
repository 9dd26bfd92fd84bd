// Lets a host stop a step that takes long.
//
// A host is asked whether to stop between the rounds of a loop, and only on its own thread. If no
// such moment has come for a second, it is also asked within the statements. The other threads then
// learn of its answer at their next checkpoint.
#pragma once

#include <atomic>
#include <thread>

#include "runtime/run/environment.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

/// Asks the host within a statement, and throws Interrupted to abandon that. The argument says
/// whether waiting for the end of the step would gain nothing.
using WithinStep = std::function<void(bool is_pointless)>;

class StepWatch final : public Scheduler {
 public:
  /// Takes over the environment's `checkpoint` and `between_rounds`. `program` has no calls, and
  /// tiles run on `threads`.
  StepWatch(Environment& environment, const Program& program, Scheduler& threads, WithinStep ask);

  /// Says that a run starts on this thread.
  void begin();

  int workers() const override { return threads_.workers(); }
  void run(const Work& work, const Body& body) override;

 private:
  void check();

  Scheduler& threads_;
  WithinStep ask_;
  /// Whether an `iterate` may take very long, so that the step may never end.
  bool may_be_endless_ = false;
  /// Whether running the step again would make up for one that was abandoned.
  bool is_repeatable_ = false;
  std::thread::id host_;
  /// When the host is next asked within a statement, in coarse ticks.
  int64_t due_ = 0;
  std::atomic<bool> is_abandoned_ = false;
};

}  // namespace fencil
