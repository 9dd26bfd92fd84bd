#include "runtime/engines/compiled/statement_scheduling.hpp"

#include "runtime/engines/compiled/loop_domains.hpp"
#include "runtime/engines/compiled/loop_scheduling.hpp"
#include "runtime/run/hazards.hpp"

namespace fencil {

StatementSchedule schedule_statement(SchedulingContext& context, const Statement& statement,
                                     std::span<const ResolvedSet> resolved_sets,
                                     bool exchanges_ghosts) {
  Environment& environment = context.environment;
  StatementSchedule schedule{find_hazards(environment, statement, resolved_sets), exchanges_ghosts};
  for (auto& [field, box] : schedule.copies) box = intersect(box, environment.field(field).slice());
  for (const ResolvedSet& resolved : resolved_sets) {
    const Segment& segment = statement.segments[resolved.segment];
    LoopDomains domains = find_loop_domains(context, segment, resolved);
    if (statement.kind != Statement::Kind::Fold) {
      schedule.elements += domains.elements * std::ssize(segment.outputs);
      schedule.colorized += domains.on_lattice * std::ssize(segment.outputs);
    }
    for (auto& [domain, reads_ghosts] : domains.entries) {
      std::vector<LoopSchedule>& loops = reads_ghosts ? schedule.late_loops : schedule.loops;
      loops.push_back(schedule_loop(context, std::move(domain), exchanges_ghosts && !reads_ghosts));
      loops.back().resolved_set = &resolved - resolved_sets.data();
    }
  }
  return schedule;
}

}  // namespace fencil
