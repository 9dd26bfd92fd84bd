#include "frontend/support/deep_stack.hpp"

#include <pthread.h>

#include <exception>
#include <system_error>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

/// Address space only: pages are committed as the recursion touches them.
constexpr size_t kStackBytes = size_t{512} << 20;

thread_local bool on_deep_stack = false;

struct Job {
  const std::function<void()>* work;
  std::exception_ptr failure;
};

void* run_job(void* argument) {
  auto* job = static_cast<Job*>(argument);
  on_deep_stack = true;
  try {
    (*job->work)();
  } catch (...) {
    job->failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void with_deep_stack(const std::function<void()>& work) {
  if (on_deep_stack) {
    work();
    return;
  }
  Job job{&work, nullptr};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, run_job, &job);
  pthread_attr_destroy(&attributes);
  if (status != 0) {
    fail("cannot start a thread with a stack of {} MiB: {}", kStackBytes >> 20,
         std::generic_category().message(status));
  }
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace fencil
