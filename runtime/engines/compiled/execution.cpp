#include "runtime/engines/compiled/execution.hpp"

#include "runtime/engines/compiled/compiled_step.hpp"
#include "runtime/engines/compiled/wavefront.hpp"
#include "runtime/engines/compiled/wavefront_scheduling.hpp"
#include "runtime/run/observer.hpp"

namespace fencil {
namespace {

CompiledStep& compiled(Step* step) { return static_cast<CompiledStep&>(*step); }

}  // namespace

Execution::Execution(Environment& fields, const Compilation& code, Scheduler& threads,
                     const Tuning& tuning)
    : environment(fields),
      compilation(code),
      scheduler(threads),
      scheduling{fields, code, MachineModel::of(threads.workers(), tuning.cache_bytes)} {
  workspace.between_rows = environment.checkpoint;
}

std::unique_ptr<Step> Execution::make_step(const Statement& statement) {
  return std::make_unique<CompiledStep>(*this, statement);
}

std::span<const WavefrontSchedule> Execution::wavefronts_of(std::span<Step* const> steps) {
  if (steps.size() < 2) return {};
  if (const auto known = wavefronts_.find(steps[0]); known != wavefronts_.end())
    return known->second;
  std::vector<ScheduledStatement> batch;
  batch.reserve(steps.size());
  for (Step* step : steps)
    batch.push_back({&compiled(step).statement(), &compiled(step).schedule()});
  return wavefronts_.emplace(steps[0], schedule_wavefronts(scheduling, batch)).first->second;
}

void Execution::run(std::span<Step* const> steps) {
  const std::span<const WavefrontSchedule> waves = wavefronts_of(steps);
  auto wave = waves.begin();
  for (int first = 0; first < std::ssize(steps);) {
    const bool alone = wave == waves.end() || wave->first != first;
    const std::span<Step* const> together = steps.subspan(first, alone ? 1 : wave->statements);
    first += static_cast<int>(together.size());
    Observer* observer = environment.observer;
    if (observer) {
      for (Step* step : together) observer->begin_statement(compiled(step).statement());
    }
    alone ? together[0]->run() : run_as(*wave++, together);
    if (observer) observer->end_statements();
  }
}

void Execution::run_as(const WavefrontSchedule& wave, std::span<Step* const> steps) {
  for (Step* step : steps) compiled(step).begin();
  run_wavefront(wave, scheduler, [&steps](int s, int64_t start, int64_t stop, int worker) {
    compiled(steps[s]).run_rows(start, stop, worker);
  });
  for (Step* step : steps) compiled(step).finish();
  counters.in_wavefronts += wave.statements;
}

}  // namespace fencil
