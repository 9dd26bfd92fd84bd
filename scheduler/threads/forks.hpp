// Keeps the library usable in a forked child. A child has only the thread that forked, so a lock
// that another thread held stays locked, and data that it was changing stays half changed. A fork
// therefore waits, for a few seconds at most, until no other thread is inside the library.
#pragma once

#include <future>
#include <memory>
#include <thread>

namespace fencil {

/// While this object lives, the calling thread counts as inside the library. The constructor waits
/// for a fork that is under way.
class Inside {
 public:
  Inside();
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();
};

/// Whether a fork gave up waiting before it made this process. Nothing of the library may then be
/// used or freed.
bool is_torn_by_fork();

/// How many forks lie between this process and the one that loaded the library.
int fork_depth();

/// A thread that is inside the library for all of its work. Its owner must be inside to start it.
class BackgroundThread {
 public:
  explicit BackgroundThread(std::packaged_task<void()> work);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  /// Waits for the thread, unless this process is a forked child, in which the thread does not
  /// exist.
  ~BackgroundThread();

 private:
  std::unique_ptr<std::thread> thread_;
  int fork_depth_ = fork_depth();
};

}  // namespace fencil
