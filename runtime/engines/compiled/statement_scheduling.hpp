// Makes the schedule of an assignment or a fold, for the index sets that it has now.
#pragma once

#include "runtime/engines/compiled/compiler.hpp"
#include "runtime/engines/compiled/schedule.hpp"
#include "runtime/run/read_patterns.hpp"

namespace fencil {

/// What the schedules of one compiled fencil are made from.
struct SchedulingContext {
  /// Scheduling reads its tables and scalars and the shapes of its fields, and writes no field.
  Environment& environment;
  /// Scheduling needs its stage graphs, and no machine code.
  const Compilation& compilation;
  const MachineModel machine;
  TimeBlocking time_blocking = TimeBlocking::WhereItPays;
  /// Lets the statements share their splits of the mesh.
  Coverage coverage{environment};
  /// The lists of loops, by the nest, the elements, the range of the counter and a chunk's length.
  RecentValues<std::tuple<int, std::shared_ptr<const ElementSplit>, Run, int64_t>, ElementLists>
      lists;
  std::map<const Statement*, ReadPatterns> reads;

  ReadPatterns& reads_of(const Statement& statement) {
    return reads.try_emplace(&statement, environment, statement).first->second;
  }
};

/// `resolved_sets` are this rank's, and have passed the bounds check. `exchanges_ghosts` says that
/// the statement sends or receives messages.
StatementSchedule schedule_statement(SchedulingContext& context, const Statement& statement,
                                     std::span<const ResolvedSet> resolved_sets,
                                     bool exchanges_ghosts);

}  // namespace fencil
