#include "runtime/call.hpp"

#include "frontend/passes/passes.hpp"
#include "frontend/support/hash.hpp"
#include "frontend/text/printer.hpp"
#include "runtime/autotune.hpp"
#include "runtime/interpreter/interpreter.hpp"
#include "runtime/ranks/shared_code.hpp"
#include "runtime/stopwatch.hpp"

namespace fencil {

namespace {

/// All that the ranks' messages depend on, other than the values of scalars.
uint64_t digest_of(const Fencil& fencil, const std::vector<Field>& arguments,
                   const CallOptions& options) {
  std::string text =
      print(fencil.program()) + fmt::format("{} {} {} {}", options.strict, options.interpret,
                                            options.check, options.autotune);
  for (const Field& field : arguments) {
    for (const int d : field.order())
      text += fmt::format(" {} {} {}", d, field.dimensions[d].lo, field.dimensions[d].hi);
    if (!field.share) continue;
    text += " divided";
    for (const Slices::Cut& cut : field.share->division().slices.cuts)
      text += fmt::format(" {} {}", cut.dimension, cut.parts());
  }
  for (const auto& [a, b] : aliases_among(arguments)) text += fmt::format(" {}={}", a, b);
  return mix_bytes(0, std::as_bytes(std::span(text)));
}

}  // namespace

Call::Call(const Fencil& fencil, const std::vector<Field>& arguments,
           std::shared_ptr<Scheduler> scheduler, const CallOptions& options)
    : topology_(fencil.topology()), scheduler_(std::move(scheduler)) {
  together(topology_->ranks(), [&] { build(fencil, arguments, options); });
}

Counters Call::counters() const {
  Counters all = compilation_ ? static_cast<const Execution&>(*backend_).counters : Counters{};
  if (among_ranks_) {
    all.messages = among_ranks_->mailbox().messages;
    all.message_bytes = among_ranks_->mailbox().bytes;
  }
  return all;
}

void Call::build(const Fencil& fencil, const std::vector<Field>& arguments,
                 const CallOptions& options) {
  Communicator* ranks = topology_->ranks();
  std::map<std::string, int64_t> counts = check_arguments(fencil, arguments);
  if (ranks)
    ranks->agree("program, flags and shapes of fields", digest_of(fencil, arguments, options));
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
    const auto generate = [&] {
      generated_code_ = true;
      return tuner ? tuner->objects_for(*compilation_) : compilation_->generate(*scheduler_);
    };
    compilation_->load(ranks ? share_objects(*ranks, *compilation_, generate) : generate());
    backend_ =
        std::make_unique<Execution>(*environment_, *compilation_, *scheduler_, settled.tuning);
  }
  if (ranks) among_ranks_ = std::make_unique<RankExecutor>(*environment_, *backend_);
  sequence_ = std::make_unique<Sequence>(*environment_,
                                         (interpreted ? program_ : compilation_->program()).body,
                                         ranks ? *among_ranks_ : *backend_);
  compile_ms_ = clock.ms();
}

}  // namespace fencil
