// Carries a failure from one rank to all.
#pragma once

#include <functional>

#include "frontend/support/error.hpp"
#include "scheduler/ranks/communicator.hpp"

namespace fencil {

/// Runs `work`, and turns an exception on any rank into a RankFailure on all. `ranks` may be null.
/// `ends_agreed` says that nothing can fail after the last agreement in `work`, which saves one.
void together(Communicator* ranks, const std::function<void()>& work, bool ends_agreed = false);

/// Runs `work` unless something has failed already, and keeps an exception for the next agreement.
void deferring(Communicator& ranks, const std::function<void()>& work);

/// The host has asked for a run to stop.
class Interrupted : public Error {
 public:
  using Error::Error;
};
inline constexpr const char* kInterruptedLoop = "interrupted between two rounds of a loop";

/// Whose fault a failure is.
enum class FailureKind : uint8_t { BadInput = 1, BadUsage, OutOfMemory, Internal, Interrupted };

struct FailureReport {
  FailureKind kind = FailureKind::BadInput;
  Diagnostic diagnostic;
  /// Whether every rank has this failure.
  bool is_shared = false;
};

/// The exception that is being handled.
FailureReport current_failure();

/// Collective. Throws the first failed rank's failure as a RankFailure. `ranks` may be null.
[[noreturn]] void announce(Communicator* ranks, const FailureReport& failure);

}  // namespace fencil
