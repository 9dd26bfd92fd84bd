// The commands that look at an input, and change no variable.
#include <algorithm>

#include "frontend/print/printer.hpp"
#include "frontend/text/parser.hpp"
#include "runtime/io/output_files.hpp"
#include "runtime/tools/describe/printing.hpp"
#include "runtime/tools/plot/plots.hpp"
#include "runtime/tools/profile/summary.hpp"
#include "runtime/tools/repl/commands.hpp"
#include "runtime/tools/repl/display.hpp"
#include "runtime/tools/repl/value_table.hpp"

namespace fencil::session {
namespace {

constexpr double kMeasuringMs = 500;
constexpr int64_t kMostTimedSteps = 1000;

/// Null unless the item is an expression.
const syntax::Term* expression_in(const syntax::Item& item) {
  const bool is_one = item.statement && item.statement->kind == syntax::Statement::Kind::Assign &&
                      item.statement->target.name.text.empty() &&
                      item.statement->target.components.empty();
  return is_one ? item.statement->value : nullptr;
}

/// Runs steps for half a second, and returns the time of each.
std::vector<double> measure(Session& session, const std::vector<Job>& jobs,
                            const CallOptions& options) {
  std::optional<Stopwatch> clock;
  std::vector<double> step_ms = session.run(jobs, options, [&](int64_t count) {
    if (count == 1) clock.emplace();
    return count > 1 && (count > kMostTimedSteps || clock->ms() > kMeasuringMs);
  });
  // The first step is left out, since it touches new memory.
  if (step_ms.size() > 1) step_ms.erase(step_ms.begin());
  return step_ms;
}

std::string colors_of(const Topology& topology, const std::string& axis) {
  const std::optional<Location> location = location_named(axis);
  if (!location || !topology.lattice()) return {};
  const int colors = topology.lattice()->colors(*location);
  return fmt::format(" in {} color{}", colors, colors == 1 ? "" : "s");
}

std::string type_text(const Topology& topology, const syntax::Type& type,
                      std::span<const std::map<std::string, Range>>& bounds) {
  std::vector<std::string> parts;
  parts.reserve(type.components.size());
  for (const syntax::Type& component : type.components)
    parts.push_back(type_text(topology, component, bounds));
  if (!parts.empty()) return "{" + join(parts) + "}";
  for (const auto& [axis, span] : type.axes) {
    const auto range = bounds[0].find(axis);
    parts.push_back(axis + (range == bounds[0].end()
                                ? colors_of(topology, axis)
                                : fmt::format(": {} .. {}", range->second.lb, range->second.ub)));
  }
  bounds = bounds.subspan(1);
  return std::string(name_of(type.dtype)) + (parts.empty() ? "" : "[" + join(parts) + "]");
}

std::string signature_of(const Session& session, const std::string& name) {
  const Fencil fencil = session.scope.fencil(name);
  const Module& m = fencil.module();
  std::string text = "fencil " + name + "\n";
  for (FieldId id = 0; id < fencil.arguments(); ++id) {
    const AxisId location = m.location(AxisSet::of(m.fields[id].axes));
    text +=
        fmt::format("  {}: {}{}{}\n", m.fields[id].name, print_type(m, id),
                    location == kNone ? "" : colors_of(*fencil.topology(), m.axes[location].name),
                    fencil.is_output(id) ? ", output" : "");
  }
  return text;
}

bool names_fencil(const Scope& scope, const syntax::Term& term) {
  return term.kind == syntax::Term::Kind::Name && scope.fencils.contains(term.names[0].text) &&
         !scope.variables.contains(term.names[0].text);
}

void type(Session& session, Words& words) {
  syntax::File file{session.source_of(words.rest())};
  const syntax::Term& term = *parse_expression(*file.source, file);
  if (names_fencil(session.scope, term)) {
    session.console.write(signature_of(session, term.names[0].text));
    return;
  }
  Draft draft = session.scope.draft(file, term.span);
  const Inspection found = inspect(session.scope, draft, term);
  std::span<const std::map<std::string, Range>> bounds = found.bounds;
  const Topology& topology = *session.scope.topology;
  session.console.write(
      (found.type.other.empty() ? type_text(topology, found.type.type, bounds) : found.type.other) +
      "\n");
  if (!topology.lattice()) return;
  draft.fencil().body.push_back(
      {syntax::Statement::Kind::Define, term.span, {{"value'", term.span}}, &term});
  const Fencil fencil = session.scope.elaborated(draft.file);
  const ColorCounts colors = deduce_colors(fencil.module(), topology.lattice()->lookup);
  for (const Function& function : fencil.module().functions)
    session.console.write("  colors of " + colors.signature(function) + "\n");
}

void ir(Session& session, Words& words) {
  const std::string pass = words.take();
  if (std::ranges::count(printable_stages(), pass) == 0)
    fail("there is no pass `{}`\nnote: they are {}", pass, join(printable_stages()));
  const Scope::Trial trial(session.scope);
  for (const Job& job : jobs_in(session, words))
    session.console.write(print_after(pass, job.fencil, job.arguments, session.options,
                                      session.scheduler->workers()));
}

void plan(Session& session, Words& words) {
  const Scope::Trial trial(session.scope);
  CallOptions options = session.options;
  const auto profiler = std::make_shared<Profiler>(false);
  profiler->set_wording(session.wording);
  options.profiler = profiler;
  session.run(on_copies(jobs_in(session, words)), options,
              [](int64_t count) { return count == 1; });
  for (const FencilProfile& fencil : profiler->snapshot(0, false).fencils)
    session.console.write(as_text(plan_of(fencil)));
}

void time(Session& session, Words& words) {
  const Scope::Trial trial(session.scope);
  std::vector<double> step_ms =
      measure(session, on_copies(jobs_in(session, words)), session.options);
  std::ranges::sort(step_ms);
  session.console.write(fmt::format(
      "{} ms (median of {}; {} to {}); ready in {} ms\n", figure(step_ms[step_ms.size() / 2]),
      step_ms.size(), figure(step_ms.front()), figure(step_ms.back()), figure(session.compile_ms)));
}

void profile(Session& session, Words& words) {
  const std::string path = format_for(words.front()) == "text" ? "" : words.take();
  const Scope::Trial trial(session.scope);
  CallOptions options = session.options;
  options.profiler = session.profiler;
  session.profiler->restart();
  measure(session, on_copies(jobs_in(session, words)), options);
  const Profile measured = session.profiler->snapshot(0, false);
  session.console.write(to_text(measured));
  if (path.empty()) return;
  write_report(path, render(measured, format_for(path)));
  session.console.write(fmt::format("wrote {}\n", path));
}

void compare(Session& session, Words& words) {
  const Scope::Trial trial(session.scope);
  const std::vector<Job> jobs = jobs_in(session, words);
  const std::array sides = {on_copies(jobs), on_copies(jobs)};
  CallOptions options = session.options;
  options.check = false;
  for (const std::vector<Job>& side : sides) {
    session.run(side, options, [](int64_t count) { return count == 1; });
    options.interpret = true;
  }
  for (size_t n = 0; n < jobs.size(); ++n)
    session.console.write(differences(sides[0][n], sides[1][n]));
}

/// The text and the value of the one expression in `words`, within the caller's trial of the scope.
std::pair<std::string, Field> field_in(Session& session, const Words& words, const char* verb,
                                       const char* participle) {
  std::vector<syntax::Item> items = parse_items(session.source_of(words.rest()));
  JobMaker maker = session.maker();
  if (items.size() != 1 || !expression_in(items[0]) || maker.call_in(items[0]))
    words.refuse(fmt::format("only one expression can be {}", participle));
  const syntax::Term& term = *expression_in(items[0]);
  const Variable* variable =
      term.kind == syntax::Term::Kind::Name ? session.scope.find(term.names[0]) : nullptr;
  if (!variable) {
    session.run_once(maker.jobs_for(items)[0]);
    variable = &session.scope.variables.at(kAnswer);
  }
  if (!variable->type.components.empty())
    fail_at(term.span, "this is a tuple", fmt::format("{} a component, as in `pair[0]`", verb));
  return {term.span.quoted(), variable->fields[0]};
}

Figure plot_input(Session& session, Words& words, const Picks& picks) {
  const std::string view = words.front();
  Scope& scope = session.scope;
  const Scope::Trial trial(scope);
  if (std::ranges::count(kLatticeViews, view) > 0 && !scope.variables.contains(view) &&
      !scope.definitions.contains(view)) {
    words.take();
    const std::optional<Location> location =
        words.empty() ? Location::Cell : location_named(words.take());
    if (!location || !picks.indices.empty() || picks.limits.low || picks.limits.high)
      words.refuse(fmt::format("only Cell, Edge or Vertex may follow `{}`", view));
    words.finish();
    return plot_lattice(*scope.topology, view, *location);
  }
  const auto [name, field] = field_in(session, words, "plot", "plotted");
  return plot_field({name, field, field.as_array(), scope.topology->mesh(), scope.vertical}, picks);
}

void print(Session& session, Words& words) {
  Slices slices;
  while (add_slice(words.back(), slices)) words.drop_back();
  const Scope::Trial trial(session.scope);
  const auto [name, field] = field_in(session, words, "print", "printed");
  session.console.write(table_of(name, field, slices));
}

void plot(Session& session, Words& words) {
  std::string path = "plot.png";
  Picks picks;
  for (;; words.drop_back()) {
    if (auto png = as_png(words.back(), picks)) {
      std::tie(path, picks) = *png;
    } else if (!add_pick(words.back(), picks)) {
      break;
    }
  }
  const Figure figure = plot_input(session, words, picks);
  const Console& console = session.console;
  if (console.columns > 0) console.write(preview(figure, console.columns, console.color));
  OutputFiles staged;
  staged.write(path, [&](const auto& draft) { figure.canvas.save_png(draft); });
  staged.commit();
  console.write(fmt::format("wrote {}\n", path));
}

constexpr auto kStudyCommands = std::to_array<Command>({
    {"type", "EXPRESSION|FENCIL", "its type, bounds and colors", type, true},
    {"ir", "PASS INPUT", "the program after a pass of the compiler", ir, true},
    {"plan", "INPUT", "what is fused, buffered and colorized, and why", plan, true},
    {"time", "INPUT", "the time of a step, on copies of its outputs", time, true},
    {"profile", "[FILE.html|FILE.json] INPUT", "where the time of a step goes, with advice",
     profile, true},
    {"compare", "INPUT", "compares compiled code with the interpreter", compare, true},
    {"print", "EXPRESSION [Cell=N] [K=A..B]", "its values, as a column or a table", print, true},
    {"plot", "EXPRESSION [K=N] [FILE.png]",
     "draws it, within vmin=A and vmax=B; or the mesh's diamonds, colors or seams", plot, true,
     true},
});

}  // namespace

std::vector<Job> jobs_in(Session& session, const Words& words) {
  std::vector<Job> jobs = session.maker().jobs_for(parse_items(session.source_of(words.rest())));
  if (jobs.empty()) words.refuse("there is no statement, expression or call here");
  return jobs;
}

std::span<const Command> study_commands() { return kStudyCommands; }

std::optional<std::string> describe_other(Session& session, const syntax::Item& item) {
  const syntax::Term* term = expression_in(item);
  if (!term || session.maker().call_in(item)) return std::nullopt;
  if (names_fencil(session.scope, *term)) return signature_of(session, term->names[0].text);
  Draft draft = session.scope.draft(item.file, term->span);
  const std::string other = inspect(session.scope, draft, *term).type.other;
  return other.empty() ? std::nullopt : std::optional(other + "\n");
}

}  // namespace fencil::session
