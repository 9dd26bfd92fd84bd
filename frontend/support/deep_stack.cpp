#include "frontend/support/deep_stack.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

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
  if (finish_switch) finish_switch(nullptr, &bottom, &size);
  try {
    (*current_job->work)();
  } catch (...) {
    current_job->failure = std::current_exception();
  }
  if (start_switch) start_switch(nullptr, bottom, size);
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
  if (start_switch) start_switch(&saved, stack, kStackBytes);
  swapcontext(&caller, &deep);
  if (finish_switch) finish_switch(saved, nullptr, nullptr);
  current_job = nullptr;
  munmap(stack, kStackBytes);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace fencil
