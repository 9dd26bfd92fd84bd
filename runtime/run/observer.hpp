// Lets a tool, such as the profiler, follow the runs of a fencil. The engines know only this
// interface, and a run with no observer tests a null pointer.
#pragma once

#include "frontend/ir/program.hpp"
#include "frontend/support/laps.hpp"

namespace fencil {

/// What a run does besides its kernels.
enum class Activity : uint8_t { Prepare, Reorder, Copy, Exchange, Wait };

/// Only the thread that runs the fencil calls its observer.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Runs may nest, and the outermost one counts.
  virtual void begin_run() = 0;
  virtual void end_run() = 0;
  /// The run that is under way stands for `count` steps, which have run at one time.
  virtual void note_steps(int64_t count) = 0;
  /// A round of a loop has ended, so the statements that have run may run again.
  virtual void end_round() = 0;
  /// Statements that begin before the next end run together, as a wavefront. In a time block, a
  /// statement begins once for each of its rounds.
  virtual void begin_statement(const Statement& statement) = 0;
  /// The workers have spent `ns` on a statement of the wavefront that has no kernels.
  virtual void note_share(const Statement& statement, int64_t ns) = 0;
  virtual void end_statements() = 0;
  /// The activity began at `start`, in ticks(), and has just ended. `statement` may be null.
  virtual void note_activity(Activity activity, const Statement* statement, int64_t start) = 0;
};

/// Reports its own lifetime as a run. `observer` may be null.
class ObservedRun {
 public:
  explicit ObservedRun(Observer* observer) : observer_(observer) {
    if (observer) observer->begin_run();
  }
  ObservedRun(const ObservedRun&) = delete;
  ObservedRun& operator=(const ObservedRun&) = delete;
  ~ObservedRun() {
    if (observer_) observer_->end_run();
  }

 private:
  Observer* observer_;
};

/// Reports its own lifetime as an activity. `observer` may be null.
class ObservedActivity {
 public:
  ObservedActivity(Observer* observer, Activity activity, const Statement* statement = nullptr)
      : observer_(observer),
        activity_(activity),
        statement_(statement),
        start_(observer ? ticks() : 0) {}
  ObservedActivity(const ObservedActivity&) = delete;
  ObservedActivity& operator=(const ObservedActivity&) = delete;
  ~ObservedActivity() {
    if (observer_) observer_->note_activity(activity_, statement_, start_);
  }

 private:
  Observer* observer_;
  Activity activity_;
  const Statement* statement_;
  int64_t start_;
};

}  // namespace fencil
