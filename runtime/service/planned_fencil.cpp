#include "runtime/service/planned_fencil.hpp"

#include "runtime/engines/compiled/schedule_collector.hpp"

namespace fencil {

PlannedFencil::PlannedFencil(const Fencil& fencil, const std::vector<Field>& arguments,
                             CallOptions options)
    : tuning_(options.tuning) {
  options.interpret = options.check = false;
  core_ = specialize(fencil, arguments, options);
  environment_.emplace(*core_.module, *fencil.topology(), arguments,
                       check_arguments(fencil, arguments, options.partial));
  compilation_.emplace(core_, *environment_, options);
}

ProgramSchedule PlannedFencil::schedule(int workers) {
  Communicator* ranks = environment_->topology().ranks();
  ScheduleCollector collector(*environment_, *compilation_,
                              MachineModel::of(workers, tuning_.cache_bytes),
                              tuning_.time_blocking);
  std::optional<RankExecutor> among_ranks;
  Executor* executor = &collector;
  const GhostCosts costs{tuning_.time_blocking, tuning_.cache_bytes};
  if (ranks) executor = &among_ranks.emplace(*environment_, collector, costs);
  ProgramSchedule schedule;
  together(ranks, [&] {
    Sequence sequence(*environment_, compilation_->program().body, *executor, nullptr);
    schedule = collector.collect(sequence);
  });
  return schedule;
}

}  // namespace fencil
