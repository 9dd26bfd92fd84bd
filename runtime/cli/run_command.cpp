// fencil run
#include <algorithm>
#include <cmath>

#include "frontend/text/parser.hpp"
#include "runtime/call.hpp"
#include "runtime/cli/arguments.hpp"
#include "runtime/cli/outputs.hpp"
#include "runtime/stopwatch.hpp"

namespace fencil::cli {
namespace {

struct Report {
  std::vector<const Parameter*> results;
  double compile_ms = 0;
  std::vector<double> step_ms;
  Counters counters;
  int threads = 1;

  double colorized() const {
    return counters.assigned == 0
               ? 0
               : static_cast<double>(counters.colorized) / static_cast<double>(counters.assigned);
  }
};

/// JSON has no words for these, but every reader takes 1e999 for infinity.
std::string json_number(Scalar value) {
  if (!is_float(value.dtype)) return value.text();
  const auto number = value.as<double>();
  if (std::isinf(number)) return number < 0 ? "-1e999" : "1e999";
  return std::isnan(number) ? "null" : cast(value, DType::Float64).text();
}

std::string text_of(const Parameter& result, const std::vector<Field>& arguments, bool json) {
  if (result.field != kNone)
    return json ? json_number(arguments[result.field].value())
                : arguments[result.field].value().text();
  std::vector<std::string> parts(result.components.size());
  std::ranges::transform(result.components, parts.begin(),
                         [&](const Parameter& part) { return text_of(part, arguments, json); });
  return json ? "[" + join(parts) + "]" : "{" + join(parts) + "}";
}

void find_results(const Fencil& fencil, const std::vector<Parameter>& parameters,
                  std::vector<const Parameter*>& results) {
  for (const Parameter& parameter : parameters) {
    const std::vector<FieldId> fields = parameter_fields({parameter});
    if (std::ranges::none_of(fields, [&](FieldId id) { return fencil.is_output(id); })) continue;
    if (std::ranges::all_of(fields,
                            [&](FieldId id) { return fencil.module().fields[id].axes.empty(); })) {
      results.push_back(&parameter);
    } else {
      find_results(fencil, parameter.components, results);
    }
  }
}

void print_json(const Report& report, const std::vector<Field>& arguments) {
  std::vector<std::string> results;
  results.reserve(report.results.size());
  for (const Parameter* result : report.results)
    results.push_back(fmt::format(R"("{}": {})", result->name, text_of(*result, arguments, true)));
  std::vector<std::string> steps;
  steps.reserve(report.step_ms.size());
  for (const double ms : report.step_ms) steps.push_back(fmt::format("{:.6f}", ms));
  fmt::print(
      R"({{"results": {{{}}}, "compile_ms": {:.3f}, "step_ms": [{}], "colorized": {}, "threads": {}, "ranks": 1}})"
      "\n",
      join(results), report.compile_ms, join(steps),
      Scalar::of(DType::Float64, report.colorized()).text(), report.threads);
}

void print_text(Report report, const std::vector<Field>& arguments, const std::string& name) {
  for (const Parameter* result : report.results)
    fmt::print("{} = {}\n", result->name, text_of(*result, arguments, false));
  std::string line = fmt::format("{}: ready in {:.1f} ms", name, report.compile_ms);
  if (const size_t steps = report.step_ms.size()) {
    std::ranges::sort(report.step_ms);
    line += fmt::format("; {} step{} of {:.3f} ms{} on {} thread{}", steps, steps == 1 ? "" : "s",
                        report.step_ms[steps / 2], steps == 1 ? "" : " (median)", report.threads,
                        report.threads == 1 ? "" : "s");
  }
  if (report.counters.assigned > 0)
    line += fmt::format("; {:.1f}% colorized", 100 * report.colorized());
  fmt::print("{}\n", line);
}

}  // namespace

void run_command(const Options& options) {
  Assignments values = parse_assignments(options.values, "NAME=VALUE");
  const Assignments requests = parse_assignments(options.outputs, "NAME=FILE");
  const Stopwatch parsing;
  syntax::File file = parse(Source::read(options.file));
  Report report{.compile_ms = parsing.ms()};

  const Fencil fencil = load_fencil(options, std::move(file), values);
  const Outputs outputs(fencil, requests);
  const std::shared_ptr<Scheduler> scheduler =
      options.threads == 1 ? make_sequential_scheduler() : make_tbb_scheduler(options.threads);
  const std::vector<Field> arguments = make_arguments(fencil, values, options, scheduler, false);

  CallOptions settings;
  settings.strict = options.strict;
  settings.interpret = options.interpret;
  settings.check = options.check;
  settings.autotune = options.autotune;
  Call call(fencil, arguments, scheduler, settings);
  for (int step = 0; step < options.steps; ++step) {
    const Stopwatch clock;
    call.run();
    report.step_ms.push_back(clock.ms());
  }
  outputs.write(arguments);

  find_results(fencil, fencil.program().parameters, report.results);
  report.compile_ms += call.compile_ms();
  report.counters = call.counters();
  report.threads = call.compilation() ? scheduler->workers() : 1;
  options.json ? print_json(report, arguments)
               : print_text(report, arguments, fencil.program().name);
}

}  // namespace fencil::cli
