// The sums split their terms with floating-point additions, which are exact only if they round to
// nearest and keep subnormal numbers. A host may have chosen another mode.
#pragma once

#include <bit>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <optional>

namespace fencil {

/// Puts the calling thread into the default mode for its own lifetime. That costs next to nothing
/// if the thread is in that mode already.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (is_in_force()) return;
    std::fegetenv(&hosts_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (hosts_) std::fesetenv(&*hosts_);
  }

  static bool is_in_force() {
    const volatile double tiny = std::numeric_limits<double>::denorm_min();
    return 1 + tiny == 1 && 1 - tiny == 1 && std::bit_cast<uint64_t>(tiny + tiny) != 0;
  }

 private:
  std::optional<std::fenv_t> hosts_;
};

}  // namespace fencil
