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

/// A text that changes whenever the file does. The text is empty if the file does not exist.
std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

/// Whether two declarations of one name come from the same file, which has been imported.
bool is_twin(const syntax::Name& a, const syntax::Name& b) {
  const Source& first = *a.span.source;
  const Source& second = *b.span.source;
  std::error_code ignored;
  return (first.is_imported || second.is_imported) &&
         std::filesystem::equivalent(first.name, second.name, ignored);
}

/// Forgets what `file` has declared, but for what one of the loaded `files` imports as well.
template <typename T>
void forget_from(const Loaded& file, const std::map<std::string, Loaded>& files,
                 std::vector<T> syntax::File::* items, NameTable<Declared<T>>& known) {
  for (const T& item : (*file.declared).*items) {
    const auto found = known.find(item.name.text);
    if (found == known.end() || found->second.file->source != file.declared->source) continue;
    known.erase(item.name.text);
    for (const auto& [path, other] : files) {
      for (const T& twin : (*other.declared).*items) {
        if (&other != &file && twin.name.text == item.name.text && is_twin(twin.name, item.name))
          known.set(item.name.text, {twin, other.declared});
      }
    }
  }
}

/// The names of `items`, each with a remark if it takes the place of something else.
template <typename T>
void add_labels(const char* kind, const std::vector<T>& items, const NameTable<Declared<T>>& known,
                std::vector<std::string>& labels) {
  for (const T& item : items) {
    const auto old = known.find(item.name.text);
    const bool replaces = old != known.end() && !is_twin(old->second.item.name, item.name);
    labels.push_back(kind + item.name.text + (replaces ? " (replaced)" : ""));
  }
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
  scope.on_checked = [this](const Fencil& fencil) { show_warnings(fencil); };
  options.checkpoint = [this] { checkpoint(); };
  options.between_rounds = [this] {
    if (interrupts_ > 0) throw Interrupted(diagnose(kInterruptedLoop));
  };
}

std::shared_ptr<const Source> Session::source_of(const std::string& text) const {
  return std::make_shared<Source>(
      Source{.name = name_, .text = text, .first_line = static_cast<int>(line_)});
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
  if (item.import) {
    take_import(*item.import);
  } else if (!item.statement) {
    Scope::Trial trial(scope);
    scope.declare(item.file, false);
    trial.keep();
  } else if (const std::optional<std::string> what = describe_other(*this, item)) {
    console.write(*what);
  } else {
    execute({item}, 1);
  }
}

void Session::take_import(const syntax::Name& wanted) {
  // The rest of the input becomes blank, so that messages still have the right place.
  std::string text = wanted.span.source->text.substr(0, wanted.span.end) + ";";
  std::replace_if(
      text.begin(), text.begin() + wanted.span.begin, [](char c) { return c != '\n'; }, ' ');
  Loaded file{
      .typed = std::make_shared<Source>(Source{
          .name = name_, .text = std::move(text), .first_line = wanted.span.source->first_line}),
      .is_watched = true};
  file.options.path = std::filesystem::absolute(name_.empty() ? "<input>" : name_);
  load(wanted.text, std::move(file));
}

void Session::show_warnings(const Fencil& fencil) {
  for (const Diagnostic& warning : fencil.module().warnings) {
    const std::string message = warning.message(wording);
    if (shown_.insert(message).second) console.write(message + "\n");
  }
}

void Session::execute(const std::vector<syntax::Item>& items, int64_t steps) {
  std::vector<Job> jobs;
  int64_t done = 0;
  do {
    Scope::Trial trial(scope);
    JobMaker making = maker();
    jobs = making.jobs_for(items);
    const int64_t batch = making.can_repeat() ? steps - done : 1;
    done += std::ssize(run(jobs, options, [&](int64_t count) { return count == batch; }, batch));
    for (const Job& job : jobs) label_outputs(job, scope);
    trial.keep();
  } while (done < steps && interrupts_ == 0);
  for (const Job& job : jobs) console.write(results_of(job, console.color));
  if (done < steps)
    throw Interrupted(diagnose(fmt::format("interrupted after {} of {} steps", done, steps)));
}

JobMaker Session::maker() {
  return {scope, [this](const Job& job) { run_once(job); }};
}

void Session::run_once(const Job& job) {
  CallOptions settings = options;
  // A job on scalars alone is interpreted, since compiling it would take longer.
  settings.interpret = std::ranges::all_of(
      job.arguments, [](const Field& field) { return field.dimensions.empty(); });
  run({job}, settings, [](int64_t count) { return count == 1; });
}

std::unique_ptr<Executable> Session::compile(const Job& job, const CallOptions& settings) {
  show_warnings(job.fencil);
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
  std::ranges::copy(include_folders, std::back_inserter(reading.include_folders));
  if (!file.typed) reading.on_look(path);
  file.declared = std::make_shared<syntax::File>(
      parse(file.typed ? file.typed
                       : as_fencil_text(Source::read(path), reading, runtime->cache()->disk()),
            reading));
  Scope::Trial trial(scope);
  if (files.contains(path)) {
    forget_from(files[path], files, &syntax::File::definitions, scope.definitions);
    forget_from(files[path], files, &syntax::File::fencils, scope.fencils);
  }
  std::vector<std::string> names;
  add_labels("", file.declared->definitions, scope.definitions, names);
  add_labels("fencil ", file.declared->fencils, scope.fencils, names);
  scope.declare(*file.declared, !file.typed);
  trial.keep();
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
