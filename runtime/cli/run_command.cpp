// fencil run
#include "frontend/support/hash.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/cli/arguments.hpp"
#include "runtime/cli/outputs.hpp"
#include "runtime/cli/report.hpp"
#include "runtime/ranks/cores.hpp"
#include "runtime/stopwatch.hpp"

namespace fencil::cli {
namespace {

/// Each rank has read the replicated fields for itself.
uint64_t digest_of(const Options& options, const std::vector<Field>& arguments) {
  uint64_t digest = options.steps;
  for (const Field& field : arguments) {
    if (!field.share) digest = mix_bytes(digest, field.to_array().bytes);
  }
  return digest;
}

}  // namespace

void run_command(const Options& options) {
  Assignments values = parse_assignments(options.values, "NAME=VALUE");
  const Assignments requests = parse_assignments(options.outputs, "NAME=FILE");
  const Stopwatch parsing;
  syntax::File file = parse(Source::read(options.file));
  Timings report{.compile_ms = parsing.ms()};

  const Fencil fencil = load_fencil(options, std::move(file), values);
  const Outputs outputs(fencil, requests);
  const int share = options.ranks ? share_of_cores(*options.ranks) : 0;
  const int threads = options.threads > 0 ? options.threads : share;
  const std::shared_ptr<Scheduler> scheduler =
      threads == 1 ? make_sequential_scheduler() : make_tbb_scheduler(threads);
  const std::vector<Field> arguments = make_arguments(fencil, values, options, scheduler, false);

  CallOptions settings;
  settings.strict = options.strict;
  settings.interpret = options.interpret;
  settings.check = options.check;
  settings.autotune = options.autotune;
  Call call(fencil, arguments, scheduler, settings);
  if (options.ranks)
    options.ranks->agree("inputs and number of steps", digest_of(options, arguments));
  for (int step = 0; step < options.steps; ++step) {
    const Stopwatch clock;
    call.run();
    report.step_ms.push_back(clock.ms());
  }
  outputs.write(arguments);

  report.compile_ms += call.compile_ms();
  report.threads = call.compilation() ? scheduler->workers() : 1;
  print_report(fencil, arguments, call, std::move(report), options.json);
}

}  // namespace fencil::cli
