// Takes a program from the core IR to loaded kernels, specialized on the layouts of its fields.
#pragma once

#include "frontend/color/lower.hpp"
#include "frontend/support/laps.hpp"
#include "jit/code/code_cache.hpp"
#include "jit/code/codegen.hpp"
#include "jit/code/loaded_code.hpp"
#include "jit/plan/memory_hints.hpp"
#include "jit/plan/narrow_axes.hpp"
#include "runtime/run/backlog.hpp"
#include "runtime/run/environment.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

/// Choices that change the speed of a fencil and never its results.
struct Tuning {
  /// The two limits of PlanOptions.
  int recompute_limit = 80;
  int kernel_limit = 256;
  /// The cache that one tile may fill. With 0 the size comes from the machine.
  int64_t cache_bytes = 0;
  bool streaming_stores = true;
  bool prefetch = true;
  /// The additions that take as long as writing a value to main memory and reading it back. It
  /// decides which values are stored in temporaries.
  int trip_cost = 20;
  TimeBlocking time_blocking = TimeBlocking::WhereItPays;

  bool operator==(const Tuning&) const = default;
};

struct CompileOptions {
  /// Whether multiply-adds stay unfused and neighbors are summed in the file's order.
  bool strict = false;
  int max_vector_bits = 512;
  Tuning tuning;
  /// PlanOptions::narrow_limit. Without a value, it follows from the length of the target's
  /// vectors.
  std::optional<int64_t> narrow_limit;
  /// A set that turns out to be narrow at run time gets code of its own if it has so many points.
  int64_t least_narrow_points = 1024;
  /// Whether the code gets line tables and is announced to perf and gdb.
  bool symbols = false;
  /// Sees the program after each pass.
  std::function<void(std::string_view pass, const Program&)> observe;
};

struct CompiledNest {
  /// The nest's number for Compilation::nest(), by which a schedule names it.
  int number = kNone;
  Nest nest;
  /// The machine code of each kernel, once the compilation has been linked.
  std::vector<KernelFunction> functions;
  /// What the nest was planned from.
  const Statement* statement = nullptr;
  const Segment* segment = nullptr;
  PlanOptions options;
  /// The fold whose terms the nest may compute too, or null. See carried_folds.hpp.
  const Statement* carried = nullptr;
  /// For a nest that was planned for narrow axes at run time, the nest that it stands in for. The
  /// two have the same stages.
  const Nest* original = nullptr;
};

struct CompiledSegment {
  /// The nest that reads tables. If the segment has a `lattice` nest too, it computes the seams.
  CompiledNest tables;
  std::optional<CompiledNest> lattice;
};

class Compilation {
 public:
  /// Collective.
  Compilation(const Program& core, Environment& environment, const CompileOptions& options);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  /// Collective. Takes the machine code from `cache`, or generates it on the scheduler's workers.
  /// The scheduler must outlive the compilation.
  void load(std::shared_ptr<CodeCache> cache, Scheduler& scheduler, Communicator* ranks);
  /// Where load() found the code.
  const CodeReceipt& receipt() const { return receipt_; }
  const std::shared_ptr<LoadedCode>& code() const { return code_; }
  /// Two compilations have the same fingerprint if their objects are interchangeable.
  std::string fingerprint() const;

  /// The times of lowering and planning. The steps that generate and link the code add theirs.
  Laps laps;

  /// The lowered program, which the nests compute.
  const Program& program() const { return lowered_.tables; }
  LatticeAxes axes() const { return lowered_.axes; }
  /// `segment` must belong to program().
  const CompiledSegment& code_of(const Segment& segment) const { return segments_.at(&segment); }
  /// The nests for one of the segment's sets. If that is narrow, they are planned and loaded at
  /// their first use, by this rank alone.
  const CompiledSegment& code_for(const Segment& segment, const Extents& extents) const;
  const CompiledNest& nest(int number) const { return *nests_[number]; }

  /// The stage graphs of all segments.
  std::string plan_text() const;
  std::string code_text(CodeForm form) const;

 private:
  void plan_all(Environment& environment, const CompileOptions& options, const ShapeOf& shape_of);
  void plan_nest(CompiledNest& compiled, const MemoryHints& hints) const;
  /// Replaces a copy of a nest by one for these narrow axes, unless that has the same vector loop.
  void replan(CompiledNest& compiled, AxisSet narrow) const;
  /// Loads the code of `nests` and sets their functions. Returns the code, and where it came from.
  std::pair<std::shared_ptr<LoadedCode>, CodeReceipt> load_nests(
      std::span<CompiledNest* const> nests, Communicator* ranks, Laps& times) const;

  Target target_;
  Lowered lowered_;
  std::map<const Segment*, CompiledSegment> segments_;
  /// All nests of `segments_` in the order of the text, and then those of `narrow_segments_`.
  mutable std::vector<CompiledNest*> nests_;
  /// By the segment and the bits of its narrow axes.
  mutable std::map<std::pair<const Segment*, uint64_t>, CompiledSegment> narrow_segments_;
  mutable std::vector<std::shared_ptr<LoadedCode>> narrow_code_;
  int64_t least_narrow_points_;
  bool prefetches_ = false;
  /// Both are null until load() is called.
  std::shared_ptr<CodeCache> cache_;
  Scheduler* scheduler_ = nullptr;
  std::shared_ptr<LoadedCode> code_;
  CodeReceipt receipt_;
};

}  // namespace fencil
