// Carries a failure from one rank to all.
#pragma once

#include <functional>

#include "scheduler/communicator.hpp"

namespace fencil {

/// Runs `work`, and turns an exception on any rank into a RankFailure on all. `ranks` may be null.
/// `ends_agreed` says that nothing can fail after the last agreement in `work`, which saves one.
void together(Communicator* ranks, const std::function<void()>& work, bool ends_agreed = false);

/// Runs `work` unless something has failed already, and keeps an exception for the next agreement.
void deferring(Communicator& ranks, const std::function<void()>& work);

/// The exception that is being handled, with its code as the C interface has them.
struct FailureReport {
  int code;
  std::string message;
};
FailureReport current_failure();

}  // namespace fencil
