// One nest of kernels, set up for one index set. Running it allocates nothing.
//
// The scheduler cuts the set into tiles. For a tile, each stage is computed into a worker's own
// buffer, on the tile and its halo, and then the outputs are. Along the rolled axis this goes a few
// rows at a time.
#pragma once

#include "frontend/support/laps.hpp"
#include "jit/loaded_code.hpp"
#include "runtime/exec/accumulator.hpp"
#include "runtime/exec/coverage.hpp"
#include "runtime/exec/element_lists.hpp"
#include "runtime/exec/stage_buffers.hpp"
#include "runtime/exec/tile_shape.hpp"
#include "runtime/memory.hpp"

namespace fencil {

struct CompiledNest {
  Nest nest;
  std::vector<KernelFunction> functions;
};

/// Each worker's memory for arguments and stages, shared by all with-loops of a call.
class Workspace {
 public:
  explicit Workspace(int workers) : blocks_(workers) {}

  void reserve(int64_t bytes);
  /// What it holds is of no use to the next tile.
  std::byte* for_tile(int worker) const;
  int workers() const { return static_cast<int>(blocks_.size()); }

  /// If set, workers call it before each step of a tile.
  std::function<void()> between_rows;
  /// Whether `for_tile` sets all bits.
  bool poisons = false;

 private:
  std::vector<std::shared_ptr<std::byte>> blocks_;
  int64_t bytes_ = 0;
};

/// What one worker has spent on one loop.
struct alignas(kCacheLine) WorkerClock {
  void start() {
    last = ticks();
    if (first == 0) first = last;
  }
  void charge(size_t kernel) {
    const int64_t before = std::exchange(last, ticks());
    ns[kernel] += last - before;
  }

  /// 0 until it has run a tile.
  int64_t first = 0;
  int64_t last = 0;
  /// By kernel.
  std::vector<int64_t> ns;
};

struct LoopDomain {
  /// By loop of the last kernel. Where that has a list, positions in the list.
  IndexSet set;
  /// Within the bounds of `set`: the part that is to be computed.
  Box box;
  /// For a nest with a list, which is its `rest`, or one on a lattice.
  std::shared_ptr<const ElementSplit> split;
  /// Of a nest on a lattice.
  AxisId row = kNone;
  AxisId column = kNone;
  /// Messages are under way while it runs.
  bool polls = false;
};

class WithLoop {
 public:
  WithLoop(Environment& environment, const CompiledNest& code, LoopDomain domain,
           Workspace& workspace, int64_t cache_bytes);

  /// Must come before a run. `origin_of` gives the address of index 0 of an input or an output.
  void bind_fields(const std::function<int64_t(const Buffer&)>& origin_of);

  /// `totals` has an accumulator for each worker if this is a fold.
  void run(Scheduler& scheduler, std::span<Accumulator> totals) const;

  /// The outermost axis, if the loop may be run a few rows of it at a time.
  std::optional<AxisId> row_axis() const;
  const Box& bounds() const { return work_.bounds; }
  /// Runs those rows here, with a worker's memory.
  void run_on_worker(int64_t start, int64_t stop, int worker, std::span<Accumulator> totals) const;
  int64_t stored_stages() const { return std::ranges::count(stored_, true); }

  const Nest& nest() const { return nest_; }
  bool is_stored(size_t kernel) const { return stored_[kernel]; }
  bool is_on_lattice() const { return domain_.row != kNone; }
  /// How many positions along `axes` a kernel computes, without the halos of stages.
  double positions(size_t kernel, AxisSet axes) const;
  /// By worker, if the call is profiled. Their reader resets them.
  std::span<WorkerClock> clocks() const { return clocks_; }

 private:
  /// How one loop of a kernel follows from a tile.
  struct Follow {
    /// The dimension of the tile, or kNone for a loop that always runs over the same range.
    int dimension = kNone;
    Halo halo;
  };

  /// What a tile needs of the worker that runs it. The last two may be null.
  struct Worker {
    std::byte* memory;
    Accumulator* total;
    WorkerClock* clock;
  };

  int dimension_of(AxisId axis) const;
  void find_boxes(Environment& environment);
  void list_chunks(Environment& environment);
  void store_stages(const Module& module);
  void bind(Environment& environment);
  void run_kernel(size_t kernel, const int64_t* arguments, const Box& box) const;
  std::vector<int64_t> capacity_of(size_t kernel) const;
  Box box_of(size_t kernel, const Box& tile) const;
  void run_tile(const Box& tile, int worker, std::span<Accumulator> totals) const;
  void run_spans(const Box& tile, const Worker& worker) const;
  void run_rows(const Box& tile, const Worker& worker) const;
  void run_last(Box box, const int64_t* arguments, Accumulator* total) const;
  void accumulate(const Box& box, const int64_t* arguments, Accumulator& total) const;

  const Nest& nest_;
  const std::vector<KernelFunction>& functions_;
  LoopDomain domain_;
  const Workspace& workspace_;
  /// By kernel, for the whole set.
  std::vector<Box> boxes_;
  std::vector<std::vector<Follow>> follows_;
  /// If there are lists, the tiles count chunks along the location.
  std::optional<ElementLists> lists_;
  Work work_;
  TileShape shape_;
  std::vector<int64_t> arguments_;
  StageBuffers buffers_;
  /// By kernel, and the memory of those that are.
  std::vector<bool> stored_;
  std::vector<Field> stores_;
  bool streams_ = false;
  mutable std::vector<WorkerClock> clocks_;
};

}  // namespace fencil
