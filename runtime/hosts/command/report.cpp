#include "runtime/hosts/command/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <span>

namespace fencil::cli {
namespace {

/// The shortest text that reads back as the same float.
template <typename Float>
std::string text_of(Float number) {
  const std::string text = fmt::format("{}", number);
  if (std::isnan(number)) return "nan";
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string scalar_text(const Call& call, const Parameter& scalar, bool json) {
  if (scalar.type == FENCIL_BOOL) return call.scalar<bool>(scalar.name) ? "true" : "false";
  if (scalar.type == FENCIL_UINT64) return std::to_string(call.scalar<uint64_t>(scalar.name));
  if (scalar.type < FENCIL_FLOAT32) return std::to_string(call.scalar<int64_t>(scalar.name));
  const auto number = call.scalar<double>(scalar.name);
  // JSON has no words for these, but every reader takes 1e999 for infinity.
  if (json && !std::isfinite(number))
    return std::isnan(number) ? "null" : number < 0 ? "-1e999" : "1e999";
  return scalar.type == FENCIL_FLOAT32 && !json ? text_of(static_cast<float>(number))
                                                : text_of(number);
}

/// A parameter or a component of a tuple, with the scalars and the fields that it contains.
struct Group {
  std::string name;
  std::span<const Parameter> members;

  std::vector<Group> parts() const {
    std::vector<Group> all;
    for (const Parameter& member : members) {
      const std::string own = member.name.substr(0, member.name.find('[', name.size() + 1));
      if (all.empty() || all.back().name != own) all.push_back({own, {&member, 0}});
      all.back().members = {all.back().members.data(), all.back().members.size() + 1};
    }
    return all;
  }

  std::string text(const Call& call, bool json) const {
    if (members[0].name == name) return scalar_text(call, members[0], json);
    std::vector<std::string> texts;
    for (const Group& part : parts()) texts.push_back(part.text(call, json));
    return fmt::format(fmt::runtime(json ? "[{}]" : "{{{}}}"), fmt::join(texts, ", "));
  }
};

/// The largest groups of scalars that have an output among them.
void find_results(const Call& call, const Group& whole, bool json,
                  std::vector<std::string>& results) {
  for (const Group& part : whole.parts()) {
    if (std::ranges::none_of(part.members, &Parameter::is_output)) continue;
    if (std::ranges::none_of(part.members, &Parameter::rank)) {
      results.push_back(fmt::format(fmt::runtime(json ? R"("{}": {})" : "{} = {}"), part.name,
                                    part.text(call, json)));
    } else if (part.members[0].name != part.name) {
      find_results(call, part, json, results);
    }
  }
}

const char* plural(double count) { return count == 1 ? "" : "s"; }

}  // namespace

void print_report(const Runtime& runtime, const Call& call, double parse_ms,
                  std::vector<double> step_ms, bool json) {
  std::map<std::string, double> figure;
  for (const char* name : {"compile_ms", "threads", "assigned", "colorized", "messages",
                           "message_bytes", "field_bytes", "compilations"})
    figure[name] = call.statistic(name);
  if (runtime.rank() != 0) return;
  const double compile_ms = parse_ms + figure["compile_ms"];
  const double colorized = figure["assigned"] == 0 ? 0 : figure["colorized"] / figure["assigned"];
  const std::vector<Parameter> parameters = call.parameters();
  std::vector<std::string> results;
  find_results(call, {"", parameters}, json, results);
  std::vector<std::string> distributed;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_distributed) distributed.push_back('"' + parameter.name + '"');
  }
  if (json) {
    fmt::print(
        R"({{"results": {{{}}}, "compile_ms": {:.3f}, "step_ms": [{:.6f}], "colorized": {}, )"
        R"("threads": {}, "ranks": {}, "distributed": [{}], "messages": {:.0f}, )"
        R"("message_bytes": {:.0f}, "field_bytes": {:.0f}, "compiling_ranks": {}}})"
        "\n",
        fmt::join(results, ", "), compile_ms, fmt::join(step_ms, ", "), text_of(colorized),
        figure["threads"], runtime.ranks(), fmt::join(distributed, ", "), figure["messages"],
        figure["message_bytes"], figure["field_bytes"], figure["compilations"]);
    return;
  }
  for (const std::string& result : results) fmt::print("{}\n", result);
  fmt::print("{}: ready in {:.1f} ms", call.entry(), compile_ms);
  if (const size_t steps = step_ms.size()) {
    std::ranges::sort(step_ms);
    fmt::print("; {} step{} of {:.3f} ms{} on {} thread{}", steps, plural(steps),
               step_ms[steps / 2], steps == 1 ? "" : " (median)", figure["threads"],
               plural(figure["threads"]));
  }
  if (runtime.ranks() > 1) {
    fmt::print("; {} ranks, {}", runtime.ranks(),
               distributed.empty() ? "each with all of every field"
                                   : fmt::format("{:.0f} messages", figure["messages"]));
  }
  if (figure["assigned"] > 0) fmt::print("; {:.1f}% colorized", 100 * colorized);
  fmt::print("\n");
}

}  // namespace fencil::cli
