// Takes a program from the core IR to loaded kernels, specialized on the layouts of its fields.
#pragma once

#include "frontend/lower.hpp"
#include "frontend/support/laps.hpp"
#include "jit/codegen.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/exec/with_loop.hpp"

namespace fencil {

struct CompileOptions {
  /// No fused multiply-add, and neighbors are summed in the file's order.
  bool strict = false;
  int max_vector_bits = 512;
  Tuning tuning;
  /// For perf and gdb.
  bool symbols = false;
  /// Sees the program after each pass.
  std::function<void(std::string_view pass, const Program&)> observe;
};

struct CompiledSegment {
  /// On a lattice, this one computes the seams.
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
  void load(CodeCache& cache, Scheduler& scheduler, Communicator* ranks);
  /// Where load() found the code.
  const CodeReceipt& receipt() const { return receipt_; }
  const std::shared_ptr<LoadedCode>& code() const { return code_; }
  /// Equal for compilations whose objects are interchangeable.
  std::string fingerprint() const;

  /// Of lowering and planning. Whoever goes on may add to them.
  Laps laps;

  /// What the nests compute.
  const Program& program() const { return lowered_.tables; }
  LatticeAxes axes() const { return lowered_.axes; }
  /// For a segment of program().
  const CompiledSegment& code_of(const Segment& segment) const { return segments_.at(&segment); }

  std::string plan_text() const;
  std::string code_text(CodeForm form) const;

 private:
  void plan_all(Environment& environment, const CompileOptions& options);
  std::vector<KernelRef> kernels() const;
  std::vector<std::string> generate(Scheduler& scheduler) const;
  void link(std::shared_ptr<LoadedCode> code);

  Target target_;
  Lowered lowered_;
  std::map<const Segment*, CompiledSegment> segments_;
  /// In the order of the text.
  std::vector<CompiledNest*> nests_;
  std::shared_ptr<LoadedCode> code_;
  CodeReceipt receipt_;
};

}  // namespace fencil
