// Lets a host stop an `iterate` that does not end.
//
// A host is asked whether to stop only between the rounds of a fencil's loop, and only on its own
// thread. If no such moment has come for a second, it is also asked within the statement. The other
// threads then learn of its answer at their next checkpoint.
#pragma once

#include <atomic>
#include <thread>

#include "runtime/run/environment.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

class IterateWatch final : public Scheduler {
 public:
  /// Whether `program`, which has no calls, has an `iterate` that may take very long.
  static bool is_needed(const Program& program);

  /// Takes over the environment's `checkpoint` and `between_rounds`. Tiles run on `threads`.
  IterateWatch(Environment& environment, Scheduler& threads);

  /// Says that a run starts on this thread.
  void begin();

  int workers() const override { return threads_.workers(); }
  void run(const Work& work, const Body& body) override;

 private:
  void check();

  Scheduler& threads_;
  std::function<void()> ask_host_;
  std::thread::id host_;
  /// When the host is next asked within a statement, in ticks().
  int64_t due_ = 0;
  std::atomic<bool> is_abandoned_ = false;
};

}  // namespace fencil
