// Threads wait by polling here, since a child could inherit any lock in a locked state.
#include "scheduler/threads/forks.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <tuple>

namespace fencil {
namespace {

/// How long a fork waits. There is a limit because a thread inside the library may itself be
/// waiting for the thread that forks, or for another rank.
constexpr std::chrono::seconds kForkPatience{5};
constexpr std::chrono::microseconds kForkPoll{100};

std::atomic<int> threads_inside = 0;
std::atomic<int> forks_under_way = 0;
/// How many Inside objects this thread has. A callback may enter the library again.
thread_local int own_entries = 0;
thread_local bool forks_alone = false;
/// `forks_so_far` and `torn` need no lock: they change only in a new child, which has one thread.
int forks_so_far = 0;
bool torn = false;

int own_count() { return own_entries > 0 ? 1 : 0; }

void before_fork() {
  ++forks_under_way;
  const auto deadline = std::chrono::steady_clock::now() + kForkPatience;
  while (true) {
    forks_alone = threads_inside == own_count();
    if (forks_alone || std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(kForkPoll);
  }
}

void after_fork_in_parent() { --forks_under_way; }

void after_fork_in_child() {
  torn = torn || !forks_alone;
  ++forks_so_far;
  threads_inside = own_count();
  forks_under_way = 0;
}

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

Inside::Inside() {
  if (own_entries++ > 0) return;
  // This thread counts itself and then looks for a fork. A fork announces itself and then counts
  // the threads. So at least one of the two sees the other.
  for (++threads_inside; forks_under_way > 0; ++threads_inside) {
    --threads_inside;
    while (forks_under_way > 0) std::this_thread::sleep_for(kForkPoll);
  }
}

Inside::~Inside() {
  if (--own_entries == 0) --threads_inside;
}

bool is_torn_by_fork() { return torn; }

int fork_depth() { return forks_so_far; }

BackgroundThread::BackgroundThread(std::packaged_task<void()> work) {
  // The thread counts as inside before it starts, or a forked child could be left waiting for work
  // that never began.
  ++threads_inside;
  try {
    thread_ = std::make_unique<std::thread>([work = std::move(work)]() mutable {
      work();
      work = {};
      --threads_inside;
    });
  } catch (...) {
    --threads_inside;
    throw;
  }
}

BackgroundThread::~BackgroundThread() {
  if (fork_depth_ == fork_depth())
    thread_->join();
  else
    std::ignore = thread_.release();
}

}  // namespace fencil
