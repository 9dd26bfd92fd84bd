#include "jit/emit/checkpoint.hpp"

#include <utility>

namespace fencil {
namespace {

thread_local KernelCheckpoint* current_checkpoint = nullptr;

}  // namespace

KernelCheckpoint::KernelCheckpoint(const std::function<void()>& check)
    : check_(check), outer_(std::exchange(current_checkpoint, this)) {}

KernelCheckpoint::~KernelCheckpoint() { current_checkpoint = outer_; }

int64_t KernelCheckpoint::must_leave() noexcept {
  KernelCheckpoint* own = current_checkpoint;
  if (!own || !own->check_) return 0;
  try {
    own->check_();
    return 0;
  } catch (...) {
    own->thrown_ = std::current_exception();
    return 1;
  }
}

}  // namespace fencil
