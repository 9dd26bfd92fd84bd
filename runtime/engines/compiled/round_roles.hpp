// Says what a time block along some axis would do with each statement of a loop.
#pragma once

#include "runtime/engines/compiled/statement_scheduling.hpp"
#include "runtime/run/backlog.hpp"

namespace fencil {

/// A statement in the block of a loop, as far as it is known before the first round.
struct RoundMember : RoundStatement {
  /// Null if the statement has not been scheduled yet.
  const StatementSchedule* schedule = nullptr;
  /// For each segment, about the indices along each of its axes.
  std::vector<std::map<AxisId, Run>> sets;

  /// The number of positions in all sets.
  double positions() const;
  /// The indices of all sets along `axis`.
  Run along(AxisId axis) const;
};

/// Estimates the sets from the values that the scalars have now.
RoundMember describe_member(Environment& environment, const RoundStatement& statement,
                            const StatementSchedule* schedule, const Window& window);

/// The fields that a statement uses the values of.
std::vector<FieldId> inputs_of(SchedulingContext& context, const Statement& statement);

/// Sets the roles of `block` and its two sets of fields, for rows along `axis`. Returns false if
/// some statement of every round would have to wait for the whole round before it.
bool assign_roles(SchedulingContext& context, std::span<const RoundMember> round, AxisId axis,
                  TimeBlockSchedule& block);

}  // namespace fencil
