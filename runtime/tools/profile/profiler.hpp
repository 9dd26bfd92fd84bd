// Collects what the calls of a runtime measure.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "frontend/support/diagnostic.hpp"
#include "frontend/support/laps.hpp"
#include "runtime/service/call_observer.hpp"
#include "runtime/tools/profile/profile.hpp"

namespace fencil {

/// Safe to share between threads.
class Profiler final : public ObserverFactory, public std::enable_shared_from_this<Profiler> {
 public:
  /// Unless `finds_limits`, the machine's limits are not measured.
  explicit Profiler(bool finds_limits = true);

  /// Makes the Recorder that measures a call for this profiler.
  std::unique_ptr<CallObserver> observe(const ReadyCall& call) override;

  /// Calls with equal keys add to one of these.
  struct Record {
    std::mutex mutex;
    FencilProfile profile;
  };
  std::shared_ptr<Record> record(const std::string& key, FencilProfile blank);

  /// Measured once for each number of workers.
  Limits limits(const std::shared_ptr<Scheduler>& scheduler);

  /// Advice is worded when a call is recorded, so a saved profile keeps the words of the interface
  /// that ran the program.
  void set_wording(Wording wording);
  Wording wording();

  int label(const std::string& text);
  /// Takes the events of the calling thread, with their starts in ticks().
  struct Interval {
    int name;
    int category;
    int worker;
    int64_t start;
    int64_t stop;
  };
  void add(std::vector<Interval>& intervals);

  /// Records why the disk cache did not keep some code. An empty text is ignored.
  void note_cache_problem(const std::string& problem);

  /// With `clear`, counting starts again.
  Profile snapshot(int rank, bool clear);
  /// Forgets all but the limits. Calls that exist now are no longer seen.
  void restart();

 private:
  bool finds_limits_;
  std::mutex measuring_;
  std::map<int, Limits> limits_;

  std::mutex mutex_;
  Wording wording_;
  int64_t origin_ = ticks();
  /// All but the fencils.
  Profile profile_;
  std::map<std::string, int> labels_;
  std::map<std::thread::id, int> callers_;
  std::map<std::string, std::shared_ptr<Record>> by_key_;
  std::vector<std::shared_ptr<Record>> records_;
};

}  // namespace fencil
