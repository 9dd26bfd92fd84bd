// Combines the terms of a fold, which either engine hands over in blocks, and writes the target.
// The result does not depend on the order of the terms, or on which worker or rank had which.
#pragma once

#include "runtime/run/executor.hpp"
#include "runtime/run/term_rows.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

/// Rows of terms at consecutive indices along the last of `axes`. The terms of every row go to the
/// same results as those of the first.
struct TermBlock {
  /// The index of each term along one axis of the bins.
  struct Indices {
    const int64_t* values = nullptr;
    /// If false, the first value holds for the whole row.
    bool vary = false;
  };

  std::span<const AxisId> axes;
  /// The position of the first term, with an index for each of `axes`.
  const int64_t* position = nullptr;
  TermRows terms;
  /// One for each of Statement::bins.
  std::array<Indices, kMaxRank> bins{};
};

class Totals {
 public:
  explicit Totals(const Statement& fold) : fold_(fold) {}
  virtual ~Totals() = default;

  size_t bins() const { return fold_.bins.size(); }

  /// Called whenever the fold's step is prepared.
  virtual void prepare(std::span<const ResolvedSet> /*resolved_sets*/) {}
  /// A run calls clear(), then add() from any workers, and then conclude().
  virtual void clear() = 0;
  virtual void add(const TermBlock& block, int worker) = 0;
  /// If all terms go into one floating-point sum, a worker may add to its own part of that instead.
  virtual ExactSum* exact_sum(int /*worker*/) { return nullptr; }
  /// `peers` is null in one process.
  virtual void conclude(Peers* peers) = 0;

 protected:
  const Statement& fold_;
};

/// With no scheduler, there is one worker.
std::unique_ptr<Totals> make_totals(Environment& environment, const Statement& fold,
                                    Scheduler* threads);

}  // namespace fencil
