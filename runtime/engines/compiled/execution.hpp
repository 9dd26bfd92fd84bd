// The Executor that runs compiled kernels, and the state that its statements share.
#pragma once

#include "runtime/engines/compiled/loop_observer.hpp"
#include "runtime/engines/compiled/statement_scheduling.hpp"
#include "runtime/engines/compiled/time_block.hpp"
#include "runtime/engines/compiled/with_loop.hpp"
#include "runtime/run/executor.hpp"

namespace fencil {

struct Counters {
  /// Mesh elements that were assigned, and how many of them colorized kernels computed.
  int64_t assigned = 0;
  int64_t colorized = 0;
  /// Elements that were copied because a statement overwrites what it reads.
  int64_t copied = 0;
  /// Stages that were computed whole, and not tile by tile.
  int64_t stored = 0;
  /// Statements that ran in a wavefront with others.
  int64_t in_wavefronts = 0;
  /// Statements that were put off to run with those of other rounds.
  int64_t in_time_blocks = 0;
  /// Folds whose terms were computed by the assignment before them.
  int64_t carried = 0;
  /// How often a statement was scheduled.
  int64_t scheduled = 0;
  /// Points that were computed while messages were under way.
  int64_t overlapped = 0;
  /// Mesh elements that were gone through in order to prepare statements.
  int64_t visited = 0;
  /// The messages with ghosts that this rank has sent, and their size.
  int64_t messages = 0;
  int64_t message_bytes = 0;
  /// Exchanges whose ghosts were deep enough for several rounds of a loop.
  int64_t deep_exchanges = 0;
};

class Execution final : public Executor {
 public:
  Execution(Environment& fields, const Compilation& code, Scheduler& threads, const Tuning& tuning);

  std::unique_ptr<Step> make_step(const Statement& statement) override;
  void run(std::span<Step* const> steps) override;
  Backlog* backlog_for(const Statement* loop, std::span<const RoundStatement> round,
                       const Window& window) override;
  /// A step calls this when it gets a new schedule, from which wavefronts and time blocks follow.
  void forget_plans_with(const CompiledStep& step);
  void forget_wavefronts_with(const CompiledStep& step);

  Environment& environment;
  const Compilation& compilation;
  Scheduler& scheduler;
  SchedulingContext scheduling;
  Workspace workspace{scheduler.workers()};
  Counters counters;
  /// May be null.
  LoopObserver* loop_observer = nullptr;
  /// The step of each fold that has one.
  std::map<const Statement*, CompiledStep*> folds;

 private:
  std::span<const WavefrontSchedule> wavefronts_of(std::span<Step* const> steps);
  void run_as(const WavefrontSchedule& wave, std::span<Step* const> steps);

  struct KnownBatch {
    size_t steps = 0;
    std::vector<WavefrontSchedule> waves;
  };
  /// The batches that run() has seen, by their first steps. No step is in two of them.
  std::map<const Step*, KnownBatch> wavefronts_;
  struct KnownLoop {
    /// The temporaries that the loop writes and whose bounds may change between its runs.
    std::vector<FieldId> resized;
    /// How often statements had been scheduled, and those resized, when the choice was made.
    int64_t changes = kNone;
    /// Null if the rounds run one by one.
    std::unique_ptr<TimeBlock> block;
  };
  std::map<const Statement*, KnownLoop> loops_;
};

}  // namespace fencil
