// Measures the runs of one call for a Profiler. Only the thread that runs the call uses it.
#pragma once

#include "runtime/code_cache.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/profile/workload.hpp"

namespace fencil {

/// What a run does besides its kernels.
enum class Activity : uint8_t { Prepare, Reorder, Copy, Exchange, Wait };

class Recorder {
 public:
  /// `compilation` is null for an interpreted call, which is timed only as a whole.
  Recorder(std::shared_ptr<Profiler> profiler, const Fencil& fencil, Environment& environment,
           const Compilation* compilation, const std::shared_ptr<Scheduler>& scheduler);

  /// Why the call's fields are not in lattice order, if the caller has chosen their order. It
  /// completes the sentence "It is not colorized, because".
  std::string why_unordered;

  /// Lasts for a run. They may nest, and the outermost counts. `recorder` may be null.
  class Run {
   public:
    explicit Run(Recorder* recorder) : recorder_(recorder) {
      if (recorder) recorder->begin_run();
    }
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() {
      if (recorder_) recorder_->end_run();
    }

   private:
    Recorder* recorder_;
  };

  /// Lasts for an activity. `recorder` may be null.
  class Scope {
   public:
    Scope(Recorder* recorder, Activity activity, const Statement* statement = nullptr)
        : recorder_(recorder),
          activity_(activity),
          statement_(statement),
          start_(recorder ? ticks() : 0) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (recorder_) recorder_->add(activity_, statement_, start_);
    }

   private:
    Recorder* recorder_;
    Activity activity_;
    const Statement* statement_;
    int64_t start_;
  };

  /// `before` came before the compilation's own laps.
  void note_compilation(const Laps& before, CodeOrigin origin, double parse_ms);
  /// The loops must last until the next for that statement.
  void note_plan(const PreparedStatement& prepared);
  /// Several that begin before the next end run as a wavefront.
  void begin_statement(const Statement& statement);
  void end_statements();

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
    /// In this run; negative until it has taken part.
    int64_t ns = -1;
  };

  void add_statement(const Statement& statement, FencilProfile& blank);
  void begin_run();
  void end_run();
  void add(Activity activity, const Statement* statement, int64_t start);
  void add_pass(std::string_view name, double ms);
  /// Kernels get `scale` times their workers' time, or with 0 the time of their loop.
  void read_clocks(Entry& entry, double scale);
  void note_wavefront();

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
  /// Of this run, which is compile time.
  int64_t prepare_ns_ = 0;
  std::vector<Entry*> running_;
  int64_t running_since_ = 0;
  std::vector<Profiler::Interval> intervals_;
};

}  // namespace fencil
