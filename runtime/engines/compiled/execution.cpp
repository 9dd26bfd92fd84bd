#include "runtime/engines/compiled/execution.hpp"

#include "runtime/engines/compiled/compiled_step.hpp"
#include "runtime/engines/compiled/time_block_scheduling.hpp"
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
      scheduling{fields, code, MachineModel::of(threads.workers(), tuning.cache_bytes),
                 tuning.time_blocking} {
  workspace.between_rows = environment.checkpoint;
}

std::unique_ptr<Step> Execution::make_step(const Statement& statement) {
  return std::make_unique<CompiledStep>(*this, statement);
}

std::span<const WavefrontSchedule> Execution::wavefronts_of(std::span<Step* const> steps) {
  if (steps.size() == 1 && !compiled(steps[0]).schedule().has_parts()) return {};
  const auto known = wavefronts_.find(steps[0]);
  if (known != wavefronts_.end() && known->second.steps == steps.size()) return known->second.waves;
  std::vector<ScheduledStatement> batch;
  batch.reserve(steps.size());
  for (Step* step : steps) {
    batch.push_back({&compiled(step).statement(), &compiled(step).schedule()});
    forget_wavefronts_with(compiled(step));
    compiled(step).batch = steps[0];
    compiled(step).is_in_wavefront = false;
  }
  std::vector<WavefrontSchedule> waves = schedule_wavefronts(scheduling, batch);
  for (const WavefrontSchedule& wave : waves) {
    for (Step* step : steps.subspan(wave.first, wave.statements()))
      compiled(step).is_in_wavefront = true;
  }
  return (wavefronts_[steps[0]] = {steps.size(), std::move(waves)}).waves;
}

void Execution::forget_wavefronts_with(const CompiledStep& step) { wavefronts_.erase(step.batch); }

void Execution::forget_plans_with(const CompiledStep& step) {
  ++counters.scheduled;
  forget_wavefronts_with(step);
}

Backlog* Execution::backlog_for(const Statement* loop, std::span<const RoundStatement> round,
                                const Window& window) {
  KnownLoop& known = loops_[loop];
  const Module& m = environment.module();
  for (size_t n = 0; known.changes == kNone && n < round.size(); ++n) {
    for (const FieldId target : targets_of(*round[n].statement)) {
      if (m.fields[m.origin_of(target)].is_resized) known.resized.push_back(m.origin_of(target));
    }
  }
  int64_t changes = counters.scheduled;
  for (const FieldId id : known.resized) changes += environment.resizes(id);
  if (changes == known.changes) return known.block.get();
  std::optional<TimeBlockSchedule> schedule =
      schedule_time_block(scheduling, round, window, [](const RoundStatement& each) {
        return compiled(each.step).is_prepared() ? &compiled(each.step).schedule() : nullptr;
      });
  known.block =
      schedule ? std::make_unique<TimeBlock>(*this, round, *std::move(schedule)) : nullptr;
  known.changes = changes;
  return known.block.get();
}

void Execution::run(std::span<Step* const> steps) {
  const std::span<const WavefrontSchedule> waves = wavefronts_of(steps);
  auto wave = waves.begin();
  for (int first = 0; first < std::ssize(steps);) {
    const bool alone = wave == waves.end() || wave->first != first;
    const std::span<Step* const> together = steps.subspan(first, alone ? 1 : wave->statements());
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
  run_wavefront(wave.shape, wave.lags, scheduler,
                [&steps, &wave](size_t s, const Patch& patch, int worker) {
                  const std::vector<int64_t>& ahead = wave.prefetch_distances;
                  compiled(steps[s]).run_rows(
                      patch[kRows], worker, ahead.empty() ? std::nullopt : std::optional(ahead[s]));
                });
  for (Step* step : steps) compiled(step).finish();
  counters.in_wavefronts += wave.statements();
}

}  // namespace fencil
