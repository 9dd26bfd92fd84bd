// A REPL without its terminal: takes what is typed, and writes what is to be shown.
#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <set>
#include <thread>

#include "frontend/support/stopwatch.hpp"
#include "runtime/service/executable.hpp"
#include "runtime/service/runtime_state.hpp"
#include "runtime/service/sources.hpp"
#include "runtime/tools/profile/profiler.hpp"
#include "runtime/tools/repl/jobs.hpp"
#include "runtime/tools/repl/wording.hpp"

namespace fencil::session {

struct Console {
  std::function<void(const std::string&)> write;
  /// Called after each step of a run that has several steps.
  std::function<void(int64_t done, int64_t total)> progress;
  bool color = false;
  /// The terminal's width, or 0 if the console is no terminal.
  int columns = 0;
};

/// A file that has been loaded.
struct Loaded {
  ReadOptions options;
  /// For an import at the prompt, the line that was typed, which stands in place of a file.
  std::shared_ptr<const Source> typed;
  /// What the file declared when it was last read.
  std::shared_ptr<const syntax::File> declared;
  bool is_watched = false;
  /// An input that is evaluated after each reload.
  std::string then;
  /// By path, the stamps that the file and its includes had when the file was last read.
  std::map<std::string, std::string> stamps;
};

/// One thread at a time may use a session, except for interrupt().
class Session {
 public:
  explicit Session(std::shared_ptr<RuntimeState> state);

  /// Reloads watched files that have changed, and then evaluates `input`. Messages call the input
  /// `name`, and count its lines from `line`. After an Error, the input's earlier items stay in
  /// effect.
  void evaluate(const std::string& input, const std::string& name, int64_t line);
  /// Asks the current evaluation to stop. It is safe in a signal handler.
  void interrupt() { ++interrupts_; }

  Console console;
  const Wording wording = wording_for_prompt();

  // The remaining public members are for the commands.
  /// Wraps `text`, which is the input or its tail, as a source with the input's name and line
  /// numbers.
  std::shared_ptr<const Source> source_of(const std::string& text) const;
  JobMaker maker();
  std::unique_ptr<Executable> compile(const Job& job, const CallOptions& settings);
  /// Runs the jobs step after step, until an interrupt or until `is_enough` accepts the number of
  /// steps. Returns each step's time in milliseconds. `total` is for showing progress, and may be
  /// 0.
  std::vector<double> run(const std::vector<Job>& jobs, const CallOptions& settings,
                          const std::function<bool(int64_t)>& is_enough, int64_t total = 0);
  void run_once(const Job& job);
  /// Runs the input and shows its results.
  void execute(const std::vector<syntax::Item>& items, int64_t steps);
  /// Declares what the file has, or throws Error and leaves the scope as it was.
  void load(const std::string& path, Loaded file);

  std::shared_ptr<RuntimeState> runtime;
  Scope scope;
  /// The mesh and the options that the scope's topology is made from.
  std::shared_ptr<const Mesh> mesh;
  TopologyOptions mesh_options;
  std::shared_ptr<Scheduler> scheduler;
  CallOptions options;
  /// All `:profile` commands share this profiler, so the machine's limits are measured once.
  std::shared_ptr<Profiler> profiler = std::make_shared<Profiler>();
  /// Where imports and headers are looked for, after the folders that a file was loaded with.
  std::vector<std::string> include_folders;
  /// The loaded files, by the path that was typed.
  std::map<std::string, Loaded> files;
  /// The time that compiling for the last run took.
  double compile_ms = 0;

 private:
  void take(const std::string& input);
  void take_item(const syntax::Item& item);
  void take_import(const syntax::Name& wanted);
  void refresh();
  void checkpoint();
  void show_warnings(const Fencil& fencil);

  std::string name_;
  int64_t line_ = 1;
  std::atomic<int> interrupts_ = 0;
  /// Whether interrupting the step that is under way would leave a field half written.
  bool must_finish_ = false;
  std::thread::id owner_;
  std::optional<Stopwatch> finishing_;
  bool has_warned_ = false;
  /// The warnings about programs that have been shown.
  std::set<std::string> shown_;
  /// The latest compiled code, which is kept so that a repeated input finds its code in memory.
  std::deque<std::shared_ptr<LoadedCode>> code_;
};

}  // namespace fencil::session
