// A worker is a TBB task here, not a thread, so its number is unique within a run however runs nest
// or overlap. A worker starts on its own share of consecutive tiles, and then helps with the other
// shares.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "scheduler/threads/cores.hpp"
#include "scheduler/threads/forks.hpp"
#include "scheduler/threads/scheduler.hpp"
#include "scheduler/threads/tiling.hpp"

namespace fencil {
namespace {

/// The tiles of one run that no worker has taken yet. This object lives on the caller's stack.
class Shares {
 public:
  Shares(const Tiling& tiling, int workers)
      : tiling_(tiling), count_(std::min(workers, kMaxShares)), workers_(workers) {
    const int64_t tiles = tiling.count();
    int64_t start = 0;
    for (int s = 0; s < count_; ++s) {
      const int64_t stop = start + tiles / count_ + (s < tiles % count_ ? 1 : 0);
      shares_[s] = {start, stop - 1};
      start = stop;
    }
  }

  /// Takes tiles and passes them to `visit`, until none is left or `visit` returns false.
  template <class Visit>
  void drain(int worker, const Visit& visit) {
    const int own = worker * count_ / workers_;
    for (int s = 0; s < count_; ++s) {
      Share& share = shares_[(own + s) % count_];
      const std::atomic_ref next(share.next);
      const int64_t stop = share.last + tiling_.pieces();
      while (next.load(std::memory_order_relaxed) < stop) {
        const int64_t number = next.fetch_add(1, std::memory_order_relaxed);
        if (number >= stop) break;
        if (!visit(number < share.last
                       ? tiling_.tile(number)
                       : tiling_.piece(share.last, static_cast<int>(number - share.last))))
          return;
      }
    }
  }

 private:
  /// With more workers than this, neighboring workers start on the same share.
  static constexpr int kMaxShares = 256;

  /// The members are plain integers and not std::atomic, so that unused shares cost nothing to
  /// construct.
  struct alignas(64) Share {
    int64_t next;
    /// The last tile, whose pieces have the numbers from its own on.
    int64_t last;
  };

  const Tiling& tiling_;
  std::array<Share, kMaxShares> shares_;
  int count_;
  int workers_;
};

/// Adds one to a count, if there is any, for a scope.
class Counted {
 public:
  explicit Counted(std::atomic<int>* count) : count_(count) {
    if (count_) ++*count_;
  }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() {
    if (count_) --*count_;
  }

 private:
  std::atomic<int>* count_;
};

void watch_until_idle(const std::atomic<int>& busy, const std::function<void()>& watch) {
  // Most waits are short, and a sleep would make those much longer.
  constexpr int kYields = 10'000;
  for (int64_t n = 0; busy > 0; ++n) {
    watch();
    n < kYields ? std::this_thread::yield()
                : std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

/// A thread of our own that works in an arena until it is destroyed.
class Guest {
 public:
  Guest(tbb::task_arena& arena, const std::vector<int>& cores)
      : never_run_(group_.defer([] {})), thread_([this, &arena, cores] {
          run_this_thread_on(cores);
          arena.execute([this] { group_.wait(); });
        }) {}
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest() {
    {
      const tbb::task_handle dropped = std::move(never_run_);
    }
    thread_.join();
  }

 private:
  tbb::task_group_context context_{tbb::task_group_context::isolated};
  tbb::task_group group_{context_};
  tbb::task_handle never_run_;
  std::thread thread_;
};

/// The fork depth of the process that first started an arena.
std::atomic<int> tbb_fork_depth = -1;

/// Whether TBB is unusable because this process is a forked child. TBB would count on threads that
/// are gone, and on locks that they may have held.
bool is_tbb_lost() { return tbb_fork_depth >= 0 && tbb_fork_depth != fork_depth(); }

struct Pool {
  tbb::task_arena arena;
  std::list<Guest> guests;
};

class TbbScheduler final : public Scheduler {
 public:
  explicit TbbScheduler(int threads) : requested_(threads) {}
  TbbScheduler(const TbbScheduler&) = delete;
  TbbScheduler& operator=(const TbbScheduler&) = delete;
  ~TbbScheduler() override {
    if (is_tbb_lost()) std::ignore = pool_.release();
  }

  int workers() const override {
    std::call_once(counted_, [this] {
      if (is_tbb_lost()) return;
      // TBB prints a warning when an arena asks for more than it allows. If TBB allows less than
      // its default, the host has set that limit.
      const auto seen = static_cast<size_t>(tbb::info::default_concurrency());
      const size_t allowed =
          tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
      cores_ = usable_cores();
      needs_guests_ = allowed >= seen && cores_.size() > seen;
      const auto available =
          static_cast<int>(needs_guests_ ? cores_.size() : std::min(seen, allowed));
      workers_ = requested_ == 0 ? available : std::min(requested_, available);
    });
    return workers_;
  }

  void run(const Work& work, const Body& body) override {
    work.is_one_tile() ? body(work.bounds, 0) : run_watched(work, body, nullptr);
  }

  void run_watched(const Work& work, const Body& body,
                   const std::function<void()>& watch) override {
    const Tiling tiling(work);
    if (tiling.count() > 1 && workers() > 1 && !is_tbb_lost()) {
      run_in_arena(tiling, body, watch);
    } else {
      for (int64_t number = 0; number < tiling.count(); ++number) body(tiling.tile(number), 0);
    }
  }

 private:
  void run_in_arena(const Tiling& tiling, const Body& body, const std::function<void()>& watch) {
    std::call_once(started_, [this] {
      tbb_fork_depth = fork_depth();
      pool_->arena.initialize(workers(), needs_guests_ ? workers() : 1);
      while (needs_guests_ && std::ssize(pool_->guests) + 1 < workers())
        pool_->guests.emplace_back(pool_->arena, cores_);
    });
    const int tasks = static_cast<int>(std::min<int64_t>(workers(), tiling.count()));
    Shares shares(tiling, tasks);
    // The context is isolated, or a host that cancels its own TBB work would silently drop our
    // tiles. It also carries the caller's rounding and denormal modes, so that a result does not
    // depend on the thread.
    tbb::task_group_context context(tbb::task_group_context::isolated,
                                    tbb::task_group_context::fp_settings);
    // This counter is for ThreadSanitizer, which cannot see that TBB already orders the workers
    // with the caller.
    std::atomic<int> handed_over = 0;
    std::atomic<int> busy = 0;
    const auto work = [&, caller = std::this_thread::get_id()](int worker) {
      std::ignore = handed_over.load(std::memory_order_acquire);
      {
        const Counted counted(watch ? &busy : nullptr);
        shares.drain(worker, [&](const Box& tile) {
          body(tile, worker);
          return !context.is_group_execution_cancelled();
        });
      }
      if (watch && std::this_thread::get_id() == caller) watch_until_idle(busy, watch);
      handed_over.fetch_add(1, std::memory_order_release);
    };
    handed_over.fetch_add(1, std::memory_order_release);
    // The static partitioner offers a worker to the same arena slot in every run.
    pool_->arena.execute(
        [&] { tbb::parallel_for(0, tasks, work, tbb::static_partitioner(), context); });
    std::ignore = handed_over.load(std::memory_order_acquire);
  }

  int requested_;
  mutable std::once_flag counted_;
  mutable int workers_ = 1;
  mutable std::vector<int> cores_;
  /// Whether Guest threads must fill the arena. TBB counts the cores once, and finds only one if
  /// OpenMP has bound the host's thread by then. Raising TBB's limit would change the limit for the
  /// host too.
  mutable bool needs_guests_ = false;
  std::once_flag started_;
  std::unique_ptr<Pool> pool_ = std::make_unique<Pool>();
};

}  // namespace

std::unique_ptr<Scheduler> make_tbb_scheduler(int threads) {
  if (threads < 0) throw std::invalid_argument("the number of threads must not be negative");
  return std::make_unique<TbbScheduler>(threads);
}

}  // namespace fencil
