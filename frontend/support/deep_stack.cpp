#include "frontend/support/deep_stack.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>

#include "frontend/support/error.hpp"

// These are null unless the process runs under AddressSanitizer, which must know of each switch.
[[gnu::weak]] void start_switch(void** saved, const void* bottom,
                                size_t size) __asm__("__sanitizer_start_switch_fiber");
[[gnu::weak]] void finish_switch(void* saved, const void** bottom,
                                 size_t* size) __asm__("__sanitizer_finish_switch_fiber");

namespace fencil {
namespace {

/// All sizes are multiples of this. So much is kept inaccessible below the stack.
constexpr size_t kGuardBytes = size_t{1} << 20;
constexpr size_t kMostBytes = size_t{512} << 20;
constexpr size_t kBytesPerLevel = kMostBytes / kMaxDepth;
/// For all that does not depend on the depth, such as LLVM.
constexpr size_t kSpareBytes = size_t{8} << 20;

/// Returns the end of a range of kMostBytes that is most likely free. The system hands out
/// addresses from near the main thread's stack or from far below it, and so it is unlikely to take
/// any of these. Each call gets the next of many such ranges.
uintptr_t remote_end() {
  static std::atomic<size_t> count = 0;
  const uintptr_t ranges = getauxval(AT_RANDOM) / kMostBytes;
  return (ranges - ranges / 8 - count++ % (ranges / 16 + 1)) * kMostBytes;
}

/// A stack whose addresses are reserved only as they are needed.
class GrowingStack {
 public:
  GrowingStack() : end_(remote_end()) {
    if (!extend(2 * kSpareBytes)) {
      // That range is taken, or a sanitizer forbids it. Elsewhere a stack has no room to grow.
      const uintptr_t start = map(0, kMostBytes);
      end_ = start + kMostBytes;
      adopt(start, kMostBytes);
    }
  }
  GrowingStack(const GrowingStack&) = delete;
  GrowingStack& operator=(const GrowingStack&) = delete;
  ~GrowingStack() { munmap(pointer(end_ - bytes_), bytes_); }

  /// The lowest address that the stack can come to have.
  void* limit() const { return pointer(end_ - kMostBytes); }

  /// `position` is an address in the stack, or null for its end.
  void make_room(const void* position, int depth) {
    const size_t used = position ? end_ - reinterpret_cast<uintptr_t>(position) : 0;
    const size_t needed = used + depth * kBytesPerLevel + kSpareBytes + kGuardBytes;
    if (needed <= bytes_ || bytes_ == kMostBytes) return;
    if (!extend(std::min(kMostBytes, (needed + needed / 4) / kGuardBytes * kGuardBytes)))
      fail("cannot extend the stack, because the addresses below it are in use");
  }

 private:
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  static void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

  static uintptr_t map(uintptr_t wish, size_t bytes) {
    void* start = mmap(pointer(wish), bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (start == MAP_FAILED) {
      fail("cannot reserve {} MiB for a stack: {}", bytes >> 20,
           std::generic_category().message(errno));
    }
    return reinterpret_cast<uintptr_t>(start);
  }

  /// Makes the stack `bytes` long, or returns false if the addresses cannot be had.
  bool extend(size_t bytes) {
    const uintptr_t start = map(end_ - bytes, bytes - bytes_);
    if (start != end_ - bytes) {
      munmap(pointer(start), bytes - bytes_);
      return false;
    }
    if (bytes_ > 0) mprotect(pointer(end_ - bytes_), kGuardBytes, PROT_READ | PROT_WRITE);
    adopt(start, bytes);
    return true;
  }

  void adopt(uintptr_t start, size_t bytes) {
    // Clearing a huge page would take longer than most jobs.
    madvise(pointer(start), bytes - bytes_, MADV_NOHUGEPAGE);
    mprotect(pointer(start), kGuardBytes, PROT_NONE);
    bytes_ = bytes;
  }

  uintptr_t end_;
  size_t bytes_ = 0;
};

struct Job {
  const std::function<void()>* work;
  std::exception_ptr failure;
  GrowingStack stack;
};

/// Not null while this thread is on a deep stack.
thread_local Job* current_job = nullptr;

void run_job() {
  const void* bottom = nullptr;
  size_t size = 0;
  if (finish_switch) finish_switch(nullptr, &bottom, &size);
  try {
    (*current_job->work)();
  } catch (...) {
    current_job->failure = std::current_exception();
  }
  if (start_switch) start_switch(nullptr, bottom, size);
}

}  // namespace

void make_room(int depth) {
  if (current_job) current_job->stack.make_room(__builtin_frame_address(0), depth);
}

void with_deep_stack(int depth, const std::function<void()>& work) {
  if (current_job) {
    make_room(depth);
    work();
    return;
  }
  Job job{&work};
  job.stack.make_room(nullptr, depth);

  // A thread would do too, but starting one costs ten times as much.
  ucontext_t caller;
  ucontext_t deep;
  getcontext(&deep);
  deep.uc_stack = {.ss_sp = job.stack.limit(), .ss_size = kMostBytes};
  deep.uc_link = &caller;
  makecontext(&deep, run_job, 0);
  current_job = &job;
  void* saved = nullptr;
  if (start_switch) start_switch(&saved, job.stack.limit(), kMostBytes);
  swapcontext(&caller, &deep);
  if (finish_switch) finish_switch(saved, nullptr, nullptr);
  current_job = nullptr;
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace fencil
