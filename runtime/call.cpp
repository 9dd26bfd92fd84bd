#include "runtime/call.hpp"

#include "frontend/passes/passes.hpp"
#include "runtime/interpreter/interpreter.hpp"
#include "runtime/memory.hpp"
#include "runtime/stopwatch.hpp"

namespace fencil {
namespace {

std::vector<std::pair<FieldId, FieldId>> aliases_among(const std::vector<Field>& arguments) {
  std::vector<std::pair<FieldId, FieldId>> pairs;
  for (FieldId b = 0; b < std::ssize(arguments); ++b) {
    for (FieldId a = 0; a < b; ++a) {
      if (arguments[a].overlaps(arguments[b])) pairs.emplace_back(a, b);
    }
  }
  return pairs;
}

}  // namespace

Call::Call(const Fencil& fencil, const std::vector<Field>& arguments,
           std::shared_ptr<Scheduler> scheduler, const CallOptions& options)
    : topology_(fencil.topology()), scheduler_(std::move(scheduler)) {
  std::map<std::string, int64_t> counts = check_arguments(fencil, arguments);
  for (ConnectivityId id = 0; id < std::ssize(fencil.module().connectivities); ++id)
    topology_->bound(request_for(fencil.module(), id));

  const Stopwatch clock;
  const bool interpreted = options.interpret || options.check;
  program_ = fencil.elaborated(!interpreted, aliases_among(arguments));
  environment_ =
      std::make_unique<Environment>(*program_.module, *topology_, arguments, std::move(counts));
  if (interpreted) {
    program_ = group_outputs(std::move(program_), std::identity());
    sequence_ =
        std::make_unique<Sequence>(*environment_, program_.body, [&](const Statement& statement) {
          return interpreted_step(*environment_, statement, options.check);
        });
  } else {
    compilation_ = std::make_unique<Compilation>(program_, *environment_, options);
    compilation_->load(*scheduler_);
    const int64_t cache_bytes =
        options.cache_bytes > 0 ? options.cache_bytes : private_cache_bytes() / 2;
    execution_ = std::make_unique<Execution>(
        Execution{*environment_, *compilation_, *scheduler_, cache_bytes});
    sequence_ = std::make_unique<Sequence>(
        *environment_, compilation_->program().body,
        [&](const Statement& statement) { return compiled_step(*execution_, statement); });
  }
  compile_ms_ = clock.ms();
}

}  // namespace fencil
