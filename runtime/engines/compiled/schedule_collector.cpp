#include "runtime/engines/compiled/schedule_collector.hpp"

#include "runtime/engines/compiled/time_block_scheduling.hpp"
#include "runtime/engines/compiled/wavefront_scheduling.hpp"

namespace fencil {
namespace {

class CollectingStep final : public Step {
 public:
  CollectingStep(SchedulingContext& context, const Statement& statement,
                 std::optional<StatementSchedule>& result)
      : context_(context), statement_(statement), result_(result) {}

  void prepare(const std::vector<ResolvedSet>& resolved_sets) override {
    result_ =
        schedule_statement(context_, statement_, resolved_sets, peers && peers->has_messages());
  }
  void run() override { throw InternalError("a step that only collects its schedule was run"); }

 private:
  SchedulingContext& context_;
  const Statement& statement_;
  std::optional<StatementSchedule>& result_;
};

}  // namespace

ScheduleCollector::ScheduleCollector(Environment& environment, const Compilation& compilation,
                                     const MachineModel& machine, TimeBlocking time_blocking)
    : context_{environment, compilation, machine, time_blocking}, schedule_{machine} {
  for_each_statement(compilation.program().body, [&](const Statement& statement) {
    numbers_.emplace(&statement, static_cast<int>(numbers_.size()));
  });
  schedule_.statements.resize(numbers_.size());
}

std::unique_ptr<Step> ScheduleCollector::make_step(const Statement& statement) {
  return std::make_unique<CollectingStep>(context_, statement,
                                          schedule_.statements[numbers_.at(&statement)]);
}

Backlog* ScheduleCollector::backlog_for(const Statement* loop,
                                        std::span<const RoundStatement> round,
                                        const Window& window) {
  const std::optional<TimeBlockSchedule> block =
      schedule_time_block(context_, round, window, [&](const RoundStatement& each) {
        const std::optional<StatementSchedule>& own =
            schedule_.statements[numbers_.at(each.statement)];
        return own ? &*own : nullptr;
      });
  if (block) schedule_.time_blocks[loop ? numbers_.at(loop) : kNone] = *block;
  return nullptr;
}

ProgramSchedule ScheduleCollector::collect(Sequence& sequence) {
  schedule_.wavefronts.clear();
  for (const std::vector<const Statement*>& statements : sequence.foreseen_batches()) {
    std::vector<ScheduledStatement> batch;
    batch.reserve(statements.size());
    for (const Statement* statement : statements)
      batch.push_back({statement, &*schedule_.statements[numbers_.at(statement)]});
    for (WavefrontSchedule wave : schedule_wavefronts(context_, batch)) {
      wave.first = numbers_.at(statements[wave.first]);
      schedule_.wavefronts.push_back(wave);
    }
  }
  sequence.offer_loops();
  return schedule_;
}

}  // namespace fencil
