#include "runtime/service/executable.hpp"

#include "frontend/passes/passes.hpp"
#include "frontend/print/printer.hpp"
#include "frontend/support/deep_stack.hpp"
#include "frontend/support/hash.hpp"
#include "runtime/engines/interpreter/interpreter.hpp"
#include "runtime/run/mesh_reach.hpp"
#include "runtime/service/autotune.hpp"

namespace fencil {

namespace {

/// All that the ranks' messages depend on, other than the values of scalars.
uint64_t digest_of(const Program& program, const std::vector<Field>& arguments,
                   const CallOptions& options) {
  std::string text = print(program) + fmt::format("{} {} {} {}", options.strict, options.interpret,
                                                  options.check, options.autotune);
  for (const Field& field : arguments) {
    for (const Dimension& d : field.dimensions) text += fmt::format(" {} {}", d.lo, d.count());
    if (!field.distributed) continue;
    text += " divided";
    for (const BoxPartition::Cut& cut : field.distributed->partition().slices.cuts)
      text += fmt::format(" {} {}", cut.dimension, cut.parts());
  }
  for (const auto& [a, b] : aliases_among(arguments)) text += fmt::format(" {}={}", a, b);
  return mix_bytes(0, std::as_bytes(std::span(text)));
}

std::vector<ArgumentShape> shapes_of(const Fencil& fencil, const std::vector<Field>& arguments,
                                     bool may_be_partial) {
  std::map<std::string, int64_t> counts;
  if (may_be_partial) counts = check_arguments(fencil, arguments, true);
  std::vector<ArgumentShape> shapes(arguments.size());
  for (size_t id = 0; id < arguments.size(); ++id) {
    for (const Dimension& d : arguments[id].dimensions) {
      shapes[id].bounds.emplace_back(d.lo, d.hi);
      if (!counts.contains(d.axis)) continue;
      shapes[id].is_partial |= d.lo != 0 || d.count() != counts.at(d.axis);
      shapes[id].overhangs |= d.lo < 0 || d.count() > counts.at(d.axis) - d.lo;
    }
  }
  return shapes;
}

void poison_temporaries(Environment& environment, const Program& program) {
  for_each_statement(program.body, [&](const Statement& statement) {
    for (const FieldId id : targets_of(statement)) {
      const Field& field = environment.field(id);
      if (program.module->fields[id].role == FieldRole::Parameter || field.distributed) continue;
      const int64_t before = reinterpret_cast<intptr_t>(field.data) - field.addresses().start;
      std::fill_n(field.data - before, field.addresses().size(), std::byte{0xFF});
    }
  });
}

}  // namespace

Program specialize(const Fencil& fencil, const std::vector<Field>& arguments,
                   const CallOptions& options) {
  Program program =
      fencil.elaborated(!options.interpret && !options.check, aliases_among(arguments),
                        shapes_of(fencil, arguments, options.partial));
  with_deep_stack(program.module->depth(), [&] {
    program = within_slices(std::move(program), *fencil.topology(), options.check);
    program = wrap_positions(freeze_scalars(std::move(program), options.frozen));
  });
  return program;
}

Executable::Executable(const Fencil& fencil, const std::vector<Field>& arguments,
                       std::shared_ptr<Scheduler> scheduler, const CallOptions& options)
    : topology_(fencil.topology()), scheduler_(std::move(scheduler)) {
  together(topology_->ranks(), [&] { build(fencil, arguments, options); });
}

Counters Executable::counters() const {
  Counters all;
  if (compilation_) {
    const auto& execution = static_cast<const Execution&>(*engine_);
    all = execution.counters;
    all.visited = execution.scheduling.coverage.elements_visited;
  }
  if (among_ranks_) {
    all.visited += among_ranks_->elements_visited();
    all.messages = among_ranks_->mailbox().messages;
    all.deep_exchanges = among_ranks_->mailbox().deep_exchanges;
    all.message_bytes = among_ranks_->mailbox().bytes;
  }
  return all;
}

int64_t Executable::field_bytes() const {
  std::set<FieldId> fields;
  for (const FieldId id : parameter_fields(program_.parameters)) fields.insert(id);
  for_each_statement((compilation_ ? compilation_->program() : program_).body,
                     [&](const Statement& statement) {
                       for (const FieldId target : targets_of(statement)) fields.insert(target);
                     });
  int64_t bytes = 0;
  for (const FieldId id : fields)
    bytes += environment_->field(id).slice().volume() * size_of(environment_->field(id).dtype);
  return bytes;
}

void Executable::build(const Fencil& fencil, const std::vector<Field>& arguments,
                       const CallOptions& options) {
  Communicator* ranks = topology_->ranks();
  std::map<std::string, int64_t> counts = check_arguments(fencil, arguments, options.partial);

  for (ConnectivityId id = 0; id < std::ssize(fencil.module().connectivities); ++id) {
    TableRequest request = request_for(fencil.module(), id);
    if (request.is_transposed) request.rows = counts.at(request.from);
    topology_->bound(request);
  }

  Laps laps;
  const bool interpreted = options.interpret || options.check;
  program_ = specialize(fencil, arguments, options);
  laps.mark("elaborate");
  if (ranks)
    ranks->agree("program, options and shapes of fields", digest_of(program_, arguments, options));
  CallOptions settled = options;
  if (options.autotune && !interpreted) {
    settled.tuning = autotune(fencil, arguments, scheduler_, options);
    laps.mark("autotune");
  }
  tuning_ = settled.tuning;

  environment_ =
      std::make_unique<Environment>(*program_.module, *topology_, arguments, std::move(counts));
  environment_->checkpoint = options.checkpoint;
  environment_->between_rounds = options.between_rounds;
  // Ranks can stop only together.
  const auto watch = [&](const Program& inlined) {
    if (!ranks && options.within_step)
      watch_ =
          std::make_unique<StepWatch>(*environment_, inlined, *scheduler_, options.within_step);
  };
  if (interpreted) {
    watch(program_);
    program_ = group_outputs(std::move(program_), own_shape);
    engine_ = make_interpreter(*environment_, options.check);
  } else {
    compilation_ = std::make_unique<Compilation>(program_, *environment_, settled);
    compilation_->load(options.cache ? options.cache : std::make_shared<CodeCache>(), *scheduler_,
                       ranks);
    code_origin_ = compilation_->receipt().origin;
    watch(compilation_->program());
    auto execution = std::make_unique<Execution>(*environment_, *compilation_,
                                                 watch_ ? *watch_ : *scheduler_, settled.tuning);
    execution->workspace.poisons = options.poison;
    if (options.poison) poison_temporaries(*environment_, compilation_->program());
    engine_ = std::move(execution);
  }
  const GhostCosts costs{interpreted ? TimeBlocking::Never : tuning_.time_blocking,
                         tuning_.cache_bytes};
  if (ranks) among_ranks_ = std::make_unique<RankExecutor>(*environment_, *engine_, costs);
  sequence_ = std::make_unique<Sequence>(*environment_,
                                         (interpreted ? program_ : compilation_->program()).body,
                                         ranks ? *among_ranks_ : *engine_, scheduler_.get());
  compile_ms_ = static_cast<double>(ticks() - laps.start) * 1e-6;
  if (!options.profiler) return;
  observer_ = options.profiler->observe(
      {fencil, *environment_, compilation_.get(), scheduler_, laps, code_origin_});
  environment_->observer = observer_.get();
  if (compilation_) static_cast<Execution&>(*engine_).loop_observer = observer_.get();
}

}  // namespace fencil
