// The index sets of a statement, for the values that its scalars have now.
#pragma once

#include "runtime/run/environment.hpp"

namespace fencil {

/// An index set of one segment of a with-loop. The set is not empty, and a dense range has step and
/// width 1.
struct ResolvedSet {
  size_t segment = 0;
  /// The target's axes; for a fold, the segment's axes. Locations count by element number.
  std::vector<AxisId> axes;
  IndexSet set;

  // The other members are for a resolved set that several ranks divide.
  /// The storage positions outside which this rank computes nothing.
  std::optional<Box> window;
  /// If this is not null, the rank computes only these elements of the location.
  const Runs* numbers = nullptr;
  /// Whether the rank computes its ghosts too, for several rounds without an exchange.
  bool covers_ghosts = false;
  bool reads_ghosts = false;
  /// For a resolved set that reads ghosts, the indices at which it reads none. They form one run
  /// along each axis, except along a location that has a numbering.
  std::optional<ProductSet> interior;

  const Range& along(AxisId axis) const;
  /// Whether this rank computes index `i` along dimension `d`.
  bool is_in_window(const Environment& environment, size_t d, int64_t i) const;
};

/// A default segment may have many resolved sets, and an empty segment has none. Throws Error for a
/// step below 1, a set that leaves its target, and sets of one target that overlap. The outputs of
/// a segment have one shape.
std::vector<ResolvedSet> resolve_sets(Environment& environment, const Statement& statement);

/// Gives the same result in `sets`, which holds an earlier one for the statement. A single set
/// keeps its memory.
void resolve_sets_again(Environment& environment, const Statement& statement,
                        std::vector<ResolvedSet>& sets);

/// "K: 0 .. 10"
std::string describe(const Module& module, AxisId axis, int64_t lb, int64_t ub);

}  // namespace fencil
