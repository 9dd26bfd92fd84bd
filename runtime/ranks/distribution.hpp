// Decides at run time what is divided among the ranks, and how.
#pragma once

#include <optional>

#include "scheduler/communicator.hpp"
#include "scheduler/slices.hpp"

namespace fencil {

struct Distribution {
  enum class When : uint8_t { Large, Always, Never };

  /// Null in one process.
  std::shared_ptr<Communicator> ranks;
  When when = When::Large;
  std::shared_ptr<const RankScheduler> scheduler = make_slab_scheduler();

  /// For something of so many columns, and so many values in all. Columns count first, so that a
  /// surface field and the levels above it are treated alike.
  bool wanted(int64_t columns, int64_t values) const;

  /// Nothing if it stays replicated. `dimensions` may be cut, the most wanted first.
  std::optional<Slices> cut(const Box& bounds, std::span<const int> dimensions) const;
};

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
