#include "runtime/call.hpp"

#include "frontend/passes/passes.hpp"
#include "runtime/autotune.hpp"
#include "runtime/interpreter/interpreter.hpp"

#include "runtime/stopwatch.hpp"

namespace fencil {

Call::Call(const Fencil& fencil, const std::vector<Field>& arguments,
           std::shared_ptr<Scheduler> scheduler, const CallOptions& options)
    : topology_(fencil.topology()), scheduler_(std::move(scheduler)) {
  std::map<std::string, int64_t> counts = check_arguments(fencil, arguments);
  for (ConnectivityId id = 0; id < std::ssize(fencil.module().connectivities); ++id)
    topology_->bound(request_for(fencil.module(), id));

  const Stopwatch clock;
  const bool interpreted = options.interpret || options.check;
  std::optional<Autotuner> tuner;
  if (options.autotune && !interpreted) tuner.emplace(fencil, arguments, scheduler_, options);
  CallOptions settled = options;
  if (tuner) settled.tuning = tuner->tuning();
  tuning_ = settled.tuning;

  program_ = fencil.elaborated(!interpreted, aliases_among(arguments));
  environment_ =
      std::make_unique<Environment>(*program_.module, *topology_, arguments, std::move(counts));
  if (interpreted) {
    program_ = group_outputs(std::move(program_), std::identity());
    backend_ = make_interpreter(*environment_, options.check);
  } else {
    compilation_ = std::make_unique<Compilation>(program_, *environment_, settled);
    compilation_->load(tuner ? tuner->objects_for(*compilation_)
                             : compilation_->generate(*scheduler_));
    backend_ =
        std::make_unique<Execution>(*environment_, *compilation_, *scheduler_, settled.tuning);
  }
  sequence_ = std::make_unique<Sequence>(
      *environment_, (interpreted ? program_ : compilation_->program()).body, *backend_);
  compile_ms_ = clock.ms();
}

}  // namespace fencil
