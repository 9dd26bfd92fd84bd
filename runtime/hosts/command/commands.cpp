// fencil run, profile, ir and mesh
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <set>
#include <span>

#include "runtime/hosts/command/options.hpp"
#include "runtime/hosts/command/output_plan.hpp"
#include "runtime/hosts/command/report.hpp"
#include "runtime/hosts/command/terminal.hpp"

namespace fencil::cli {
namespace {

template <typename Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

void add_flag(List& list, const char* name, bool value) {
  if (value) list.push_back(std::string(name) + "=true");
}

Mesh open_mesh(const Runtime& runtime, const Options& options) {
  List settings;
  if (options.no_colorize || options.interpret || options.check)
    settings.emplace_back("colorize=false");
  if (!options.lattice.empty()) settings.push_back("lattice=" + options.lattice);
  return runtime.mesh(options.mesh, settings);
}

/// A derivative is taken with respect to the inputs whose gradient or tangent a word names.
List derivative_options(const Options& options) {
  const bool is_forward = !options.jvp.empty();
  const std::string suffix = is_forward ? ".tangent" : ".gradient";
  List inputs = options.wrt;
  for (const std::string& word : is_forward ? options.values : options.outputs) {
    const std::string name = word.substr(0, word.find('='));
    if (name.ends_with(suffix)) inputs.push_back(name.substr(0, name.size() - suffix.size()));
  }
  if (inputs.empty()) {
    refuse_usage(is_forward ? "--jvp needs the change of an input, as in q.tangent=1"
                            : "a gradient needs an input, as in --out q.gradient=FILE or --wrt q");
  }
  List list = {is_forward            ? "jvp=" + options.jvp
               : options.vjp.empty() ? "gradient=" + options.gradient
                                     : "vjp=" + options.vjp,
               "steps=" + std::to_string(options.steps)};
  for (const std::string& input : inputs) list.push_back("wrt=" + input);
  if (!options.checkpoint_bytes.empty())
    list.push_back("checkpoint_bytes=" + options.checkpoint_bytes);
  return list;
}

List call_options(const Options& options) {
  List list = options.differentiates() ? derivative_options(options) : List();
  list.push_back("layout=" + options.layout);
  add_flag(list, "strict", options.strict);
  add_flag(list, "interpret", options.interpret);
  add_flag(list, "check", options.check);
  add_flag(list, "autotune", options.autotune);
  return list;
}

struct Program {
  Module module;
  /// The command's NAME=VALUE words, except those that give a connectivity its table.
  List values;
  double parse_ms = 0;
};

Program load(const Runtime& runtime, const Options& options) {
  const Mesh mesh = open_mesh(runtime, options);
  List settings = {"check=false"};
  for (const std::string& define : options.defines) settings.push_back("define=" + define);
  for (const std::string& folder : options.include_folders) settings.push_back("include=" + folder);
  Program program;
  program.parse_ms =
      milliseconds([&] { program.module = runtime.load(options.file, mesh, settings); });
  for (const std::string& word : options.values) {
    const std::string name = word.substr(0, word.find('='));
    const auto ends = program.module.connectivity(name);
    ends ? mesh.read_table(name, ends->first, ends->second, word.substr(name.size() + 1))
         : program.values.push_back(word);
  }
  return program;
}

/// Prints the module's warnings from number `first` on, and returns how many it has.
size_t print_warnings(const Runtime& runtime, const Module& module, size_t first = 0) {
  const List all = module.warnings();
  for (size_t n = first; n < all.size() && runtime.rank() == 0; ++n)
    std::fprintf(stderr, "%s\n", all[n].c_str());
  return all.size();
}

struct Outcome {
  Call call;
  double parse_ms;
  std::vector<double> step_ms;
};

/// Times each step, and shows the progress.
struct StepTimes {
  using Clock = std::chrono::steady_clock;

  int steps;
  bool is_shown;
  std::vector<double> ms;
  Progress progress;
  Clock::time_point start = Clock::now();

  static void note(void* context, int64_t /*done*/) {
    StepTimes& times = *static_cast<StepTimes*>(context);
    times.ms.push_back(
        std::chrono::duration<double, std::milli>(Clock::now() - times.start).count());
    if (times.is_shown) times.progress.show(std::ssize(times.ms), times.steps);
    times.start = Clock::now();
  }

  /// Steps that have run at one time get equal parts of their time, from `first` on.
  void share_among(size_t first, size_t at_a_time) {
    for (; first < ms.size(); first += at_a_time) {
      const std::span group = std::span(ms).subspan(first, std::min(at_a_time, ms.size() - first));
      std::ranges::fill(
          group, std::reduce(group.begin(), group.end()) / static_cast<double>(group.size()));
    }
  }
};

Outcome run(const Runtime& runtime, const Options& options) {
  const Program program = load(runtime, options);
  const Call call = program.module.call(options.entry, call_options(options));
  const size_t printed = print_warnings(runtime, program.module);
  const OutputPlan outputs(call, options);
  outputs.check();
  options.restart.empty() ? call.initialize(program.values, options.sizes)
                          : call.restart(options.restart, program.values, options.sizes);
  print_warnings(runtime, program.module, printed);
  // Whether the fields fit the files that exist is known only now.
  outputs.check();
  call.compile();
  // A derivative has the steps within it.
  const int steps = options.differentiates() ? 1 : options.steps;
  StepTimes times{steps, runtime.rank() == 0};
  // Even a run of no steps writes its outputs.
  int done = 0;
  do {
    const int count = std::min(steps - done, options.every > 0 ? options.every : steps);
    times.start = StepTimes::Clock::now();
    call.run_steps(count, &StepTimes::note, &times);
    times.share_among(done, static_cast<size_t>(call.statistic("steps_at_a_time")));
    done += count;
    outputs.write(count, done == steps);
  } while (done < steps);
  return {call, program.parse_ms, std::move(times.ms)};
}

void report(const Profile& profile, const Options& options, const std::optional<Profile>& before) {
  const std::string text = options.json ? profile.json()
                           : before     ? profile.changes_since(*before)
                                        : profile.render();
  std::fputs(text.c_str(), stdout);
  if (!options.save.empty()) profile.save(options.save, "json");
  if (!options.trace.empty()) profile.save(options.trace, "trace");
  if (!options.html.empty()) profile.save(options.html, "html");
}

/// Refuses to write `name` if it is one of `files`, or the file in one of `words`.
void check_is_none_of(const std::string& name, List files, const List& words = {}) {
  for (const std::string& word : words) {
    const std::string value = word.substr(word.find('=') + 1);
    for (size_t end = 0; end != std::string::npos;)
      files.push_back(value.substr(0, end = value.find(':', end + 1)));
  }
  for (const std::string& file : files) {
    std::error_code ignored;
    if (!file.empty() && !name.empty() &&
        (file == name || std::filesystem::equivalent(file, name, ignored)))
      refuse_usage("writing " + name + " would destroy another file of this command");
  }
}

/// A mistyped name should not come to light after the run, or after other files were replaced.
void check_report_files(const Options& options, bool runs) {
  namespace fs = std::filesystem;
  std::set<fs::path> taken;
  for (const std::string& name : {options.save, options.trace, options.html}) {
    if (name.empty()) continue;
    // A profile may replace the one that it is compared with, or those that it is joined from.
    if (name != options.save) check_is_none_of(name, {options.compare});
    if (name != options.save || runs) {
      check_is_none_of(name, {options.file, options.lattice, options.restart, options.checkpoint},
                       options.values);
      check_is_none_of(name, {}, {"mesh=" + options.mesh});
      check_is_none_of(name, {}, options.outputs);
    }
    const fs::path path = fs::weakly_canonical(fs::absolute(name));
    if (!taken.insert(path).second) refuse_usage("two reports would be written to " + name);
    const bool is_folder = fs::is_directory(path);
    if (is_folder || access(path.parent_path().c_str(), W_OK | X_OK) != 0 ||
        (access(path.c_str(), W_OK) != 0 && errno != ENOENT))
      throw Failure(FENCIL_ERROR, "error: cannot write " + name + ": " +
                                      std::strerror(is_folder ? EISDIR : errno));
  }
}

std::optional<Profile> baseline(const Options& options) {
  return options.compare.empty() ? std::nullopt : std::optional(Profile({options.compare}));
}

}  // namespace

void run_command(const Runtime& runtime, const Options& options) {
  Outcome outcome = run(runtime, options);
  print_report(runtime, outcome.call, outcome.parse_ms, std::move(outcome.step_ms), options.json);
}

void profile_command(const Runtime& runtime, const Options& options) {
  const std::optional<Profile> before = baseline(options);
  if (runtime.rank() == 0) check_report_files(options, true);
  runtime.agree();
  run(runtime, options);
  const Profile profile = runtime.profile();
  if (runtime.rank() == 0) report(profile, options, before);
}

void report_command(const Runtime& /*runtime*/, const Options& options) {
  check_report_files(options, false);
  List files = options.values;
  files.insert(files.begin(), options.file);
  report(Profile(files), options, baseline(options));
}

void ir_command(const Runtime& runtime, const Options& options) {
  const Program program = load(runtime, options);
  std::fputs(
      program.module
          .print(options.entry, options.after, program.values, options.sizes, call_options(options))
          .c_str(),
      stdout);
  print_warnings(runtime, program.module);
}

void mesh_command(const Runtime& runtime, const Options& options) {
  if (options.mesh.empty()) refuse_usage("the mesh has no name");
  check_is_none_of(options.grid_out, {options.lattice});
  const Mesh mesh = open_mesh(runtime, options);
  const std::string text = mesh.describe();
  options.renumber ? mesh.save_renumbered(options.grid_out, options.lattice_out)
                   : mesh.save(options.grid_out, options.lattice_out);
  if (options.prepare) mesh.prepare();
  std::fputs(text.c_str(), stdout);
}

}  // namespace fencil::cli
