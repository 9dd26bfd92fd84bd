// Lets the caller of a kernel interrupt a long `iterate`.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string_view>

namespace fencil {

/// The name by which kernels call KernelCheckpoint::must_leave().
inline constexpr std::string_view kCheckpointSymbol = "fencil_checkpoint";

/// While this lives, the kernels on its thread call `check` now and then, unless that is empty. An
/// exception cannot pass through a kernel, so the kernel returns at once and the exception is kept.
class KernelCheckpoint {
 public:
  explicit KernelCheckpoint(const std::function<void()>& check);
  KernelCheckpoint(const KernelCheckpoint&) = delete;
  KernelCheckpoint& operator=(const KernelCheckpoint&) = delete;
  ~KernelCheckpoint();

  /// Throws what `check` has thrown, if anything.
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

  /// Calls `check`, and returns 1 if it has thrown.
  static int64_t must_leave() noexcept;

 private:
  const std::function<void()>& check_;
  KernelCheckpoint* outer_;
  std::exception_ptr thrown_;
};

}  // namespace fencil
