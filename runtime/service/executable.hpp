// A fencil bound to its arguments and compiled for them, ready to be run any number of times.
#pragma once

#include "runtime/data/failures.hpp"
#include "runtime/engines/compiled/compiler.hpp"
#include "runtime/engines/compiled/execution.hpp"
#include "runtime/engines/ranks/rank_executor.hpp"
#include "runtime/run/sequence.hpp"
#include "runtime/service/call_observer.hpp"
#include "runtime/service/step_watch.hpp"

namespace fencil {

struct CallOptions : CompileOptions {
  bool interpret = false;
  /// Interprets, and makes it an error for a missing value to reach an output.
  bool check = false;
  /// Times several plans on copies of the outputs and keeps the fastest, here and in the cache on
  /// disk.
  bool autotune = false;
  /// An array may have any bounds along its location, where that is stored by number.
  bool partial = false;
  /// For tests: temporaries start as NaN, and so do the buffers of stages in every tile.
  bool poison = false;
  /// Without a cache, the code is always generated.
  std::shared_ptr<CodeCache> cache;
  /// Scalar inputs that are constants in the code.
  std::map<FieldId, Scalar> frozen;
  /// The profiler, if the call is to be profiled.
  std::shared_ptr<ObserverFactory> profiler;
  /// See Environment::checkpoint. It must not be set among ranks.
  std::function<void()> checkpoint;
  /// See Environment::between_rounds.
  std::function<void()> between_rounds;
  /// This takes the place of `checkpoint`, and needs `between_rounds`. See step_watch.hpp.
  WithinStep within_step;
};

/// The core IR for these arguments, with frozen scalars as constants.
Program specialize(const Fencil& fencil, const std::vector<Field>& arguments,
                   const CallOptions& options);

/// One thread at a time may use an executable. The fencil need not outlive it. Among ranks, making
/// and running it are collective, and every failure is a RankFailure on all.
class Executable {
 public:
  /// `arguments` follow the parameters, with tuples flattened. Their elements, scalars included,
  /// may change between runs. Throws Error.
  Executable(const Fencil& fencil, const std::vector<Field>& arguments,
             std::shared_ptr<Scheduler> scheduler, const CallOptions& options = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  /// Throws Error for a wrong index set or a read that leaves its field. Nothing has been written
  /// then, unless the fault depends on a result of the same run.
  void run(int64_t steps = 1, const AfterStep& after_step = {}) {
    if (watch_) watch_->begin();
    const auto work = [&] { sequence_->run(steps, after_step); };
    together(topology_->ranks(), std::cref(work), compilation_ != nullptr);
  }
  /// Throws what a run would, as far as that follows from the `known` scalars. It reads no other
  /// argument.
  void check(const std::set<FieldId>& known) {
    if (watch_) watch_->begin();
    together(topology_->ranks(), [&] { sequence_->check(known); });
  }
  /// Switches to other fields, which have the same bounds, strides, slices and aliases.
  void rebind(const std::vector<Field>& arguments) {
    if (environment_->rebind(arguments)) sequence_->rebind();
  }

  /// The time from the syntax tree to callable code, without the set-up of the mesh.
  double compile_ms() const { return compile_ms_; }
  /// What this rank has counted over all runs so far.
  Counters counters() const;
  /// See Sequence for these three.
  int64_t steps_at_a_time() const { return sequence_->steps_at_a_time(); }
  int64_t steps_done() const { return sequence_->steps_done(); }
  double progress() const { return sequence_->progress(); }
  /// The size of this rank's part of the arguments and the temporaries.
  int64_t field_bytes() const;
  CodeOrigin code_origin() const { return code_origin_; }
  const Tuning& tuning() const { return tuning_; }
  /// Null unless the call is profiled.
  Observer* observer() const { return observer_.get(); }
  /// See Environment::why_unordered.
  void note_why_unordered(std::string why) { environment_->why_unordered = std::move(why); }
  /// The compiled code, which is null if the fencil is interpreted.
  const Compilation* compilation() const { return compilation_.get(); }

 private:
  void build(const Fencil& fencil, const std::vector<Field>& arguments, const CallOptions& options);

  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<Scheduler> scheduler_;
  Program program_;
  std::unique_ptr<Environment> environment_;
  std::unique_ptr<Compilation> compilation_;
  std::unique_ptr<StepWatch> watch_;
  std::unique_ptr<Executor> engine_;
  std::unique_ptr<RankExecutor> among_ranks_;
  std::unique_ptr<Sequence> sequence_;
  std::unique_ptr<CallObserver> observer_;
  Tuning tuning_;
  double compile_ms_ = 0;
  CodeOrigin code_origin_ = CodeOrigin::None;
};

}  // namespace fencil
