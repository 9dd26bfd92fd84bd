#include "runtime/tools/repl/session.hpp"

#include <sys/stat.h>

#include "frontend/text/parser.hpp"
#include "runtime/run/labelled_fields.hpp"
#include "runtime/tools/repl/commands.hpp"
#include "runtime/tools/repl/display.hpp"

namespace fencil::session {
namespace {

constexpr size_t kMostCodesKept = 64;
constexpr double kPatienceMs = 300;

class Interrupted : public Error {
 public:
  using Error::Error;
};

/// A text that changes whenever the file does. The text is empty if the file does not exist.
std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

template <typename T>
void forget_from(const Source* source, std::map<std::string, Declared<T>>& declared) {
  std::erase_if(declared,
                [&](const auto& entry) { return entry.second.file->source.get() == source; });
}

}  // namespace

Session::Session(std::shared_ptr<RuntimeState> state)
    : runtime(std::move(state)), scheduler(runtime->scheduler()) {
  if (runtime->ranks())
    throw std::invalid_argument(
        "a session runs in one process, and this runtime has several ranks");
  profiler->set_wording(wording);
  options.cache = runtime->cache();
  options.profiler = runtime->profiler();
  options.symbols = runtime->has_symbols();
  options.checkpoint = [this] { checkpoint(); };
}

std::shared_ptr<const Source> Session::source_of(const std::string& text) const {
  return std::make_shared<Source>(Source{name_, std::string(line_ - 1, '\n') + text});
}

void Session::evaluate(const std::string& input, const std::string& name, int64_t line) {
  interrupts_ = 0;
  owner_ = std::this_thread::get_id();
  name_ = name;
  line_ = line;
  refresh();
  take(input);
}

void Session::take(const std::string& input) {
  if (run_command(*this, input)) return;
  for (const syntax::Item& item : parse_items(source_of(input))) take_item(item);
}

void Session::take_item(const syntax::Item& item) {
  if (!item.statement) {
    Scope next = scope;
    next.declare(item.file, false);
    scope = std::move(next);
  } else if (const std::optional<std::string> what = describe_other(*this, item)) {
    console.write(*what);
  } else {
    execute({item}, 1);
  }
}

void Session::execute(const std::vector<syntax::Item>& items, int64_t steps) {
  std::vector<Job> jobs;
  int64_t done = 0;
  do {
    Scope next = scope;
    JobMaker making = maker(next);
    jobs = making.jobs_for(items);
    const int64_t batch = making.can_repeat() ? steps - done : 1;
    done += std::ssize(run(jobs, options, [&](int64_t count) { return count == batch; }, batch));
    for (const Job& job : jobs) label_outputs(job, next);
    scope = std::move(next);
  } while (done < steps && interrupts_ == 0);
  for (const Job& job : jobs) console.write(results_of(job, console.color));
  if (done < steps)
    throw Interrupted(diagnose(fmt::format("interrupted after {} of {} steps", done, steps)));
}

JobMaker Session::maker(Scope& target) {
  return {target, [this](const Job& job) { run_once(job); }};
}

void Session::run_once(const Job& job) {
  CallOptions settings = options;
  // A job on scalars alone is interpreted, since compiling it would take longer.
  settings.interpret = std::ranges::all_of(
      job.arguments, [](const Field& field) { return field.dimensions.empty(); });
  run({job}, settings, [](int64_t count) { return count == 1; });
}

std::unique_ptr<Executable> Session::compile(const Job& job, const CallOptions& settings) {
  check_same_points(job.fencil, job.arguments);
  auto call = std::make_unique<Executable>(job.fencil, job.arguments, scheduler, settings);
  if (call->compilation() && std::ranges::count(code_, call->compilation()->code()) == 0)
    code_.push_back(call->compilation()->code());
  if (code_.size() > kMostCodesKept) code_.pop_front();
  return call;
}

void Session::checkpoint() {
  if (interrupts_ == 0) return;
  if (!must_finish_) throw Interrupted(diagnose("interrupted"));
  if (interrupts_ > 1)
    throw Interrupted(diagnose("interrupted within a step, so its outputs are partly written"));
  if (std::this_thread::get_id() != owner_ || has_warned_) return;
  if (!finishing_) finishing_.emplace();
  has_warned_ = finishing_->ms() > kPatienceMs;
  if (has_warned_) console.write("Finishing this step. Ctrl-C again abandons it.\n");
}

std::vector<double> Session::run(const std::vector<Job>& jobs, const CallOptions& settings,
                                 const std::function<bool(int64_t)>& is_enough, int64_t total) {
  std::vector<std::unique_ptr<Executable>> calls;
  compile_ms = 0;
  for (const Job& job : jobs)
    compile_ms += calls.emplace_back(compile(job, settings))->compile_ms();
  // A fault that a later job is bound to have must come before the first writes anything.
  std::set<const std::byte*> written;
  for (size_t n = 0; n < jobs.size(); ++n) {
    std::set<FieldId> known;
    for (FieldId id = 0; id < jobs[n].fencil.arguments(); ++id) {
      if (!written.contains(jobs[n].arguments[id].data)) known.insert(id);
      if (jobs[n].fencil.is_output(id)) written.insert(jobs[n].arguments[id].data);
    }
    if (n > 0) calls[n]->check(known);
  }
  if (interrupts_ > 0) throw Interrupted(diagnose("interrupted"));
  must_finish_ = std::ranges::any_of(jobs, &Job::overwrites);
  finishing_.reset();
  has_warned_ = false;
  std::vector<double> step_ms;
  while (!is_enough(std::ssize(step_ms)) && (step_ms.empty() || interrupts_ == 0)) {
    const Stopwatch clock;
    for (const std::unique_ptr<Executable>& call : calls) call->run();
    step_ms.push_back(clock.ms());
    if (total > 1) console.progress(std::ssize(step_ms), total);
  }
  return step_ms;
}

void Session::load(const std::string& path, Loaded file) {
  // Each stamp is taken before its file is read, so that no change is missed. If this fails, what
  // was loaded before is watched for a repair in any of them.
  ReadOptions reading = file.options;
  reading.on_look = [&](const std::string& name) {
    file.stamps[name] = stamp_of(name);
    if (files.contains(path)) files[path].stamps[name] = file.stamps[name];
  };
  reading.on_look(path);
  const std::shared_ptr<const Source> source =
      as_fencil_text(Source::read(path), reading, runtime->cache()->disk());
  Scope next = scope;
  if (files.contains(path)) {
    forget_from(files[path].source.get(), next.definitions);
    forget_from(files[path].source.get(), next.fencils);
  }
  const syntax::File parsed = parse(source);
  std::vector<std::string> names;
  names.reserve(parsed.definitions.size() + parsed.fencils.size());
  for (const syntax::Definition& each : parsed.definitions)
    names.push_back(each.name.text +
                    (next.definitions.contains(each.name.text) ? " (replaced)" : ""));
  for (const syntax::Fencil& each : parsed.fencils)
    names.push_back("fencil " + each.name.text +
                    (next.fencils.contains(each.name.text) ? " (replaced)" : ""));
  next.declare(parsed, true);
  scope = std::move(next);
  file.source = source;
  files[path] = std::move(file);
  console.write(fmt::format("{}: {}\n", path, names.empty() ? "nothing is defined" : join(names)));
}

void Session::refresh() {
  std::vector<std::string> changed;
  for (auto& [path, file] : files) {
    bool differs = false;
    // An editor may take a file away while it saves it.
    for (auto& [name, stamp] : file.stamps) {
      const std::string now = file.is_watched ? stamp_of(name) : "";
      if (!now.empty()) differs = std::exchange(stamp, now) != now || differs;
    }
    if (differs) changed.push_back(path);
  }
  for (const std::string& path : changed) {
    const Loaded file = files[path];
    try {
      load(path, file);
      take(file.then);
    } catch (const std::exception& error) {
      // A failed reload is no fault of the input that is waiting, so that input still runs.
      console.write(diagnostic_of(error).message(wording) + "\n");
    }
  }
}

}  // namespace fencil::session
