// LLVM assumes that floating-point exceptions do not trap: a lane that is masked off may divide 0
// by 0. Hosts turn traps on, as gfortran's -ffpe-trap does.
#pragma once

#include <cfenv>

namespace fencil::api {

/// Turns this thread's traps off for the life of the object. Workers take their modes from this
/// thread.
class NoTraps {
 public:
  NoTraps() : held_(any_is_on() && std::feholdexcept(&saved_) == 0) {}
  NoTraps(const NoTraps&) = delete;
  NoTraps& operator=(const NoTraps&) = delete;
  ~NoTraps() {
    if (held_) std::fesetenv(&saved_);
  }

 private:
  /// Checking for traps is much cheaper than saving the floating-point environment.
  static bool any_is_on() {
#if defined(__x86_64__)
    // The C library looks only at the x87 unit.
    constexpr unsigned kSseMasks = 0x1f80;
    if ((__builtin_ia32_stmxcsr() & kSseMasks) != kSseMasks) return true;
#endif
    return fegetexcept() > 0;
  }

  std::fenv_t saved_;
  bool held_;
};

}  // namespace fencil::api
