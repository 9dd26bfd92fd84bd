#include "frontend/support/deep_stack.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <exception>
#include <system_error>

#include "frontend/support/error.hpp"

// These are null unless the process runs under AddressSanitizer, which must know of each switch.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom,
                                                             size_t size);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom,
                                                              size_t* size);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace fencil {
namespace {

/// Address space only: pages are committed as the recursion touches them.
constexpr size_t kStackBytes = size_t{512} << 20;

struct Job {
  const std::function<void()>* work;
  std::exception_ptr failure;
};

/// Not null while this thread is on a deep stack.
thread_local Job* current_job = nullptr;

void run_job() {
  const void* bottom = nullptr;
  size_t size = 0;
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(nullptr, &bottom, &size);
  try {
    (*current_job->work)();
  } catch (...) {
    current_job->failure = std::current_exception();
  }
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(nullptr, bottom, size);
}

}  // namespace

void with_deep_stack(const std::function<void()>& work) {
  if (current_job) {
    work();
    return;
  }
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) {
    fail("cannot reserve a stack of {} MiB: {}", kStackBytes >> 20,
         std::generic_category().message(errno));
  }
  // Clearing a huge page would take longer than most jobs.
  madvise(stack, kStackBytes, MADV_NOHUGEPAGE);
  mprotect(stack, sysconf(_SC_PAGESIZE), PROT_NONE);

  // A thread would do too, but starting one costs ten times as much.
  ucontext_t caller;
  ucontext_t deep;
  getcontext(&deep);
  deep.uc_stack = {.ss_sp = stack, .ss_size = kStackBytes};
  deep.uc_link = &caller;
  makecontext(&deep, run_job, 0);
  Job job{&work, nullptr};
  current_job = &job;
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&saved, stack, kStackBytes);
  swapcontext(&caller, &deep);
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  current_job = nullptr;
  munmap(stack, kStackBytes);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace fencil
