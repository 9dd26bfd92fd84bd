// Measures the runs of one call for a Profiler. Only the thread that runs the call uses it.
#pragma once

#include "runtime/engines/compiled/compiler.hpp"
#include "runtime/tools/profile/profiler.hpp"
#include "runtime/tools/profile/workload.hpp"

namespace fencil {

class Recorder final : public CallObserver {
 public:
  /// An interpreted call is timed only as a whole.
  Recorder(std::shared_ptr<Profiler> profiler, const ReadyCall& call);

  void begin_run() override;
  void end_run() override;
  void note_steps(int64_t count) override { steps_ = count; }
  void end_round() override { book_turns(false); }
  void begin_statement(const Statement& statement) override;
  void note_share(const Statement& statement, int64_t ns) override;
  void end_statements() override;
  void note_activity(Activity activity, const Statement* statement, int64_t start) override;
  void note_loops(const PreparedStatement& prepared) override;

 private:
  struct Loop {
    const WithLoop* loop;
    /// Where its kernels start among those of the statement.
    size_t first_kernel;
    int label;
    bool is_seam;
  };
  struct Entry {
    size_t index = 0;
    int label = 0;
    std::vector<Loop> loops;
    std::map<const Nest*, std::pair<size_t, bool>> nests;
    /// By kernel.
    std::vector<KernelWork> work;
    std::vector<double> kernel_ms;
    bool in_wavefront = false;
    /// In this run or round; negative until it has taken part.
    int64_t ns = -1;
    /// How often it has begun in that time, which is more than once in a time block.
    int64_t turns = 0;
    /// The workers' time on a copy within the running wavefront.
    int64_t share_ns = 0;
  };

  void add_statement(const Statement& statement, FencilProfile& blank);
  /// `before` came before the compilation's own laps.
  void note_compilation(const Laps& before, CodeOrigin origin, double parse_ms);
  void add_pass(std::string_view name, double ms);
  /// Kernels get `scale` times their workers' time, or with 0 the time of their loop.
  void read_clocks(Entry& entry, double scale);
  /// Whether a loop began before an earlier one had ended, as seams do in a wavefront.
  static bool take_turns(std::span<const Loop> loops);
  void note_wavefront();
  /// Counts a call of each statement that has run since the last time.
  void book_turns(bool has_failed);
  void add_time(Entry& entry, int64_t ns);

  std::shared_ptr<Profiler> profiler_;
  Environment& environment_;
  const Compilation* compilation_;
  std::shared_ptr<Profiler::Record> record_;
  std::map<const Statement*, Entry> entries_;
  std::map<std::string_view, int> labels_;
  int own_label_;

  int depth_ = 0;
  int exceptions_ = 0;
  int64_t run_start_ = 0;
  /// The steps that this run stands for.
  int64_t steps_ = 1;
  /// Of this run, which is compile time.
  int64_t prepare_ns_ = 0;
  std::vector<Entry*> running_;
  /// Whether a statement among `running_` has begun more than once.
  bool is_time_block_ = false;
  std::vector<Entry*> unbooked_;
  int64_t running_since_ = 0;
  std::vector<Profiler::Interval> intervals_;
};

}  // namespace fencil
