// A worker is a TBB task here, not a thread, so its number is unique within a run however runs nest
// or overlap. It starts on its own share of consecutive tiles and then helps with the others.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <mutex>
#include <stdexcept>

#include "scheduler/scheduler.hpp"
#include "scheduler/tiling.hpp"

namespace fencil {
namespace {

/// The tiles of one run that nobody has taken yet. It lives on the caller's stack.
class Shares {
 public:
  Shares(int64_t tiles, int workers) : count_(std::min(workers, kMaxShares)), workers_(workers) {
    int64_t start = 0;
    for (int s = 0; s < count_; ++s) {
      const int64_t stop = start + tiles / count_ + (s < tiles % count_ ? 1 : 0);
      shares_[s] = {start, stop};
      start = stop;
    }
  }

  /// Takes tiles and passes their numbers to `visit`, until none is left or it returns false.
  template <class Visit>
  void drain(int worker, const Visit& visit) {
    const int own = worker * count_ / workers_;
    for (int s = 0; s < count_; ++s) {
      Share& share = shares_[(own + s) % count_];
      const std::atomic_ref next(share.next);
      while (next.load(std::memory_order_relaxed) < share.stop) {
        const int64_t number = next.fetch_add(1, std::memory_order_relaxed);
        if (number < share.stop && !visit(number)) return;
      }
    }
  }

 private:
  /// With more workers than this, neighbors have a share in common.
  static constexpr int kMaxShares = 256;

  /// Trivial, unlike std::atomic, so that shares which are not used cost nothing.
  struct alignas(64) Share {
    int64_t next;
    int64_t stop;
  };

  std::array<Share, kMaxShares> shares_;
  int count_;
  int workers_;
};

/// TBB prints a warning when an arena asks for more than this, which includes a limit of the
/// host's.
int available_threads() {
  const size_t allowed =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return static_cast<int>(std::min<size_t>(tbb::info::default_concurrency(), allowed));
}

class TbbScheduler final : public Scheduler {
 public:
  explicit TbbScheduler(int threads) : requested_(threads) {}

  int workers() const override {
    std::call_once(counted_, [this] {
      const int available = available_threads();
      workers_ = requested_ == 0 ? available : std::min(requested_, available);
    });
    return workers_;
  }

  void run(const Work& work, const Body& body) override {
    const Tiling tiling(work);
    if (tiling.count() > 1 && workers() > 1) {
      run_in_arena(tiling, body);
    } else {
      for (int64_t number = 0; number < tiling.count(); ++number) body(tiling.tile(number), 0);
    }
  }

 private:
  void run_in_arena(const Tiling& tiling, const Body& body) {
    std::call_once(started_, [this] { arena_.initialize(workers()); });
    const int tasks = static_cast<int>(std::min<int64_t>(workers(), tiling.count()));
    Shares shares(tiling.count(), tasks);
    // Isolated, or a host that cancels its own TBB work would silently drop our tiles. It carries
    // the caller's rounding and denormal modes, so that a result does not depend on the thread.
    tbb::task_group_context context(tbb::task_group_context::isolated,
                                    tbb::task_group_context::fp_settings);
    const auto work = [&](int worker) {
      shares.drain(worker, [&](int64_t number) {
        body(tiling.tile(number), worker);
        return !context.is_group_execution_cancelled();
      });
    };
    // The static partitioner offers a worker to the same arena slot in every run.
    arena_.execute([&] { tbb::parallel_for(0, tasks, work, tbb::static_partitioner(), context); });
  }

  int requested_;
  mutable std::once_flag counted_;
  mutable int workers_ = 0;
  std::once_flag started_;
  tbb::task_arena arena_;
};

}  // namespace

std::unique_ptr<Scheduler> make_tbb_scheduler(int threads) {
  if (threads < 0) throw std::invalid_argument("the number of threads must not be negative");
  return std::make_unique<TbbScheduler>(threads);
}

}  // namespace fencil
