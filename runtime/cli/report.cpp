#include "runtime/cli/report.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace fencil::cli {
namespace {

struct RankFacts {
  Counters counters;
  int64_t field_bytes = 0;
  int64_t compilers = 0;
};

struct Report : Timings, RankFacts {
  std::vector<const Parameter*> results;
  int ranks = 1;
  std::vector<std::string> distributed;

  double colorized() const {
    return counters.assigned == 0
               ? 0
               : static_cast<double>(counters.colorized) / static_cast<double>(counters.assigned);
  }
};

/// Counts are summed, and the memory is that of the rank with the most.
RankFacts facts_of_all(Communicator* ranks, const RankFacts& own) {
  if (!ranks) return own;
  RankFacts all;
  for (const std::string& bytes :
       ranks->all_gather({reinterpret_cast<const char*>(&own), sizeof own})) {
    RankFacts one;
    std::memcpy(&one, bytes.data(), sizeof one);
    for (const auto count :
         {&Counters::assigned, &Counters::colorized, &Counters::messages, &Counters::message_bytes})
      all.counters.*count += one.counters.*count;
    all.field_bytes = std::max(all.field_bytes, one.field_bytes);
    all.compilers += one.compilers;
  }
  return all;
}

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
      R"({{"results": {{{}}}, "compile_ms": {:.3f}, "step_ms": [{}], "colorized": {}, "threads": {}, "ranks": {}, )"
      R"("distributed": [{}], "messages": {}, "message_bytes": {}, "field_bytes": {}, "compiling_ranks": {}}})"
      "\n",
      join(results), report.compile_ms, join(steps),
      Scalar::of(DType::Float64, report.colorized()).text(), report.threads, report.ranks,
      join(report.distributed), report.counters.messages, report.counters.message_bytes,
      report.field_bytes, report.compilers);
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
  if (report.ranks > 1) {
    line += fmt::format("; {} ranks, {}", report.ranks,
                        report.distributed.empty()
                            ? "each with all of every field"
                            : fmt::format("{} messages", report.counters.messages));
  }
  if (report.counters.assigned > 0)
    line += fmt::format("; {:.1f}% colorized", 100 * report.colorized());
  fmt::print("{}\n", line);
}

}  // namespace

void print_report(const Fencil& fencil, const std::vector<Field>& arguments, const Call& call,
                  Timings timings, bool json) {
  Communicator* ranks = fencil.topology()->ranks();
  RankFacts own{call.counters(), 0, call.generated_code() ? 1 : 0};
  for (const Field& field : arguments) own.field_bytes += field.resident_bytes();
  Report report{std::move(timings), facts_of_all(ranks, own)};
  if (ranks && ranks->rank() != 0) return;
  report.ranks = ranks ? ranks->size() : 1;
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    if (arguments[id].share)
      report.distributed.push_back('"' + fencil.module().fields[id].name + '"');
  }
  find_results(fencil, fencil.program().parameters, report.results);
  json ? print_json(report, arguments) : print_text(report, arguments, fencil.program().name);
}

}  // namespace fencil::cli
