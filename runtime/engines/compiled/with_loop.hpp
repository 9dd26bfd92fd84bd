// Runs the schedule of one loop. Making a WithLoop allocates and binds, and running it allocates
// nothing.
//
// A with-loop has segments, and a LoopSchedule covers a part of one segment. The Scheduler cuts
// that part into tiles in any way that the schedule's Work allows. A tile's corners are the
// *schedule start* and the *schedule stop* of the worker that gets the tile. In a set with a step,
// the schedule start need not be a legal index, so each kernel finds its own *stride start*: the
// first legal index at or after the schedule start.
//
// For a tile, each buffered stage is computed into the worker's own memory, on the tile and its
// halo. Then the outputs are computed. Along the rolled axis this happens a few rows at a time.
#pragma once

#include "frontend/support/laps.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/compiler.hpp"
#include "runtime/engines/compiled/schedule.hpp"
#include "runtime/run/totals.hpp"

namespace fencil {

/// Each worker's memory for arguments and stages, shared by all with-loops of a call.
class Workspace {
 public:
  explicit Workspace(int workers) : blocks_(workers) {}

  void reserve(int64_t bytes);
  /// The worker's memory. Its contents need not survive from one tile to the next.
  std::byte* for_tile(int worker) const;
  int workers() const { return static_cast<int>(blocks_.size()); }

  /// If this is set, workers call it before each step of a tile, and now and then in a long
  /// `iterate`.
  std::function<void()> between_rows;
  /// Whether for_tile() fills the memory with NaN, so that tests notice a read of a stale value.
  bool poisons = false;

 private:
  std::vector<std::shared_ptr<std::byte>> blocks_;
  int64_t bytes_ = 0;
};

/// The time that one worker has spent on one loop.
struct alignas(kCacheLine) WorkerClock {
  void start() {
    last = ticks();
    if (first == 0) first = last;
  }
  void charge(size_t kernel) {
    const int64_t before = std::exchange(last, ticks());
    ns[kernel] += last - before;
  }

  /// When the worker began its first tile, or 0 if it has run none.
  int64_t first = 0;
  int64_t last = 0;
  /// The nanoseconds spent in each kernel.
  std::vector<int64_t> ns;
};

class WithLoop {
 public:
  /// `code` is the nest that the schedule names. The schedule must outlive the loop.
  WithLoop(Environment& environment, const CompiledNest& code, const LoopSchedule& schedule,
           Workspace& workspace);

  /// Must come before a run. `origin_of` gives the address of index 0 of an input or an output.
  template <typename OriginOf>
  void bind_fields(const OriginOf& origin_of) {
    for (const Buffer& buffer : nest_.buffers) {
      if (buffer.kind == Buffer::Kind::Input || buffer.kind == Buffer::Kind::Output)
        arguments_[buffer.word] = origin_of(buffer);
    }
  }
  /// Must be called when the schedule has been moved, or a scalar in an offset has changed.
  void bind_scalars(Environment& environment);

  /// `totals` takes the terms of a fold. With null, the terms that an assignment carries are
  /// dropped.
  void run(Scheduler& scheduler, Totals* totals) const;
  /// Runs only some rows of the outermost axis, on the calling thread, in the memory of `worker`.
  void run_on_worker(Run rows, int worker, Totals* totals,
                     std::optional<int64_t> prefetch_distance) const;

  /// A run of an assignment's loop that can take place later, even if the loop has been moved or
  /// bound to other memory by then. It makes no streaming stores.
  struct Frozen {
    const WithLoop* loop = nullptr;
    Work work;
    std::vector<int64_t> arguments;

    /// Runs a part of `work` on the calling thread, in the memory of `worker`.
    void run(const Box& part, int worker) const;
    /// Makes the kernels prefetch only the rows that they are reading anyway.
    void stop_prefetching() { arguments[loop->nest_.step_word] = 0; }
  };
  /// The run reads each field of `displacements` from a copy that lies so many bytes further on.
  Frozen freeze(const std::map<FieldId, int64_t>& displacements) const;

  const Nest& nest() const { return nest_; }
  const LoopSchedule& schedule() const { return schedule_; }
  bool is_on_lattice() const { return schedule_.domain.is_on_lattice(); }
  /// A clock for each worker if the call is profiled, and none otherwise. The profiler resets them.
  std::span<WorkerClock> clocks() const { return clocks_; }

 private:
  /// What a tile needs of the worker that runs it. `totals` and `clock` may be null.
  struct Worker {
    std::byte* memory;
    Totals* totals;
    WorkerClock* clock;
    int number;
  };

  int dimension_of(AxisId axis) const { return loop_index(nest_.root(), axis); }
  void bind_strides(Environment& environment);
  void bind_lists();
  void allocate_stored_stages(const Module& module);
  void run_kernel(size_t kernel, const int64_t* arguments, const Box& box) const;
  /// Visits the parts of `box` that lie within one block of each of the kernel's fields.
  template <typename Visit>
  void for_each_block(const Kernel& kernel, const Box& box, const Visit& visit) const;
  Box box_of(size_t kernel, const Box& tile) const;
  void run_tile(const Box& tile, std::span<const int64_t> arguments, int worker, Totals* totals,
                std::optional<int64_t> prefetch_distance = {}) const;
  /// The hull of the tile's columns in which those rows have points of the lattice.
  Run columns_with_points(Run rows, const Box& tile) const;
  /// Narrows a step of a tile to the columns whose stages this step or a later one needs. Along a
  /// slanted boundary, that leaves out much of the tile. `halo` is rolled_halo().
  Box part_for_stages(Box step, const Box& tile, int64_t halo) const;
  /// The widest halo of any stage along the rolled axis.
  int64_t rolled_halo() const;
  /// What kernel `k` has to add in a step to what it has computed in the steps before.
  Box new_part(size_t k, const Box& step, const Box& tile) const;
  /// `first` says whether this is the first step of its tile.
  void run_step(const Box& step, const Box& tile, bool first, const Worker& worker) const;
  /// Goes through one row of a lattice. The own kernels of the stages that have joined `host` fill
  /// in the columns that `host` leaves out, which are the first ones and those at the seams.
  void run_with_joined(size_t host, const Box& step, const Box& tile, const Worker& worker) const;
  void run_stage(size_t k, const Box& box, const Worker& worker) const;
  void run_spans(const Box& tile, const Worker& worker) const;
  void run_rows(const Box& tile, const Worker& worker) const;
  /// Runs the last kernel on those points of `box` that the loop has.
  void run_last(Box box, const Worker& worker) const;
  void run_outputs(Box& box, const Worker& worker) const;
  /// Computes and adds up the terms of `box`, cutting it into pieces from loop `d` inward.
  void fold_pieces(Box& box, int d, const Worker& worker) const;
  void run_piece(const Box& piece, const Worker& worker) const;

  const Nest& nest_;
  const std::vector<KernelFunction>& functions_;
  const LoopSchedule& schedule_;
  const Workspace& workspace_;
  /// The kernels' argument words. Each tile starts from a copy of them.
  std::vector<int64_t> arguments_;
  /// The memory of the stored stages.
  std::vector<Field> stores_;
  mutable std::vector<WorkerClock> clocks_;
};

}  // namespace fencil
