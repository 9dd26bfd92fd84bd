// A schedule says how the stage graphs of a fencil (jit/plan/plan.hpp) run for given bounds on a
// given machine.
//
// A schedule is plain data. It names nests, kernels and buffers by their numbers, holds no address
// and owns no field's memory, so it can be compared, printed and kept. Making one runs nothing:
//
//   statement_scheduling.hpp  the copies and the loops of a statement
//     loop_domains.hpp          which loop computes which part of a segment
//     loop_scheduling.hpp       the boxes, tiles, stored stages and buffers of one loop
//   wavefront_scheduling.hpp  which consecutive statements run together
//   time_block_scheduling.hpp  which rounds of a loop run together
//
// compiled_step.hpp, with_loop.hpp, wavefront.hpp and time_block.hpp run a schedule. They allocate
// and bind, and decide nothing.
#pragma once

#include "jit/plan/plan.hpp"
#include "runtime/engines/compiled/coverage.hpp"
#include "scheduler/threads/scheduler.hpp"

namespace fencil {

/// Vectors start at multiples of this index, so a vector may start up to 15 indices before a box.
inline constexpr int64_t kVectorAlignment = 16;

/// Kernels count the lanes of a vector loop in 32 bits.
inline constexpr int64_t kLongestLoop = int64_t{1} << 30;

/// All that a schedule knows of the machine.
struct MachineModel {
  int workers = 1;
  /// The bytes of cache that one tile may fill.
  int64_t tile_cache = 0;
  /// The bytes of the last-level cache that a core can count on.
  int64_t shared_cache = 0;

  /// With a `tile_cache` of 0, both cache sizes are those of this machine.
  static MachineModel of(int workers, int64_t tile_cache);
  bool operator==(const MachineModel&) const = default;
};

/// A value that several loops or schedules share because it is large. It compares by value, and may
/// be absent.
template <typename T>
struct Shared {
  std::shared_ptr<const T> value;

  explicit operator bool() const { return value != nullptr; }
  const T& operator*() const { return *value; }
  const T* operator->() const { return value.get(); }
  bool operator==(const Shared& other) const {
    return value == other.value || (value && other.value && *value == *other.value);
  }
};

/// The part of a segment that one loop computes.
struct LoopDomain {
  /// The loop's stage graph, as a number for Compilation::nest().
  int nest = kNone;
  /// A range for each loop of the last kernel. Along a listed location it counts list entries.
  IndexSet set;
  /// The loop computes only the indices of `set` in this box. The box's corners are legal indices.
  Box box;
  /// The points of a loop on the lattice. For a loop with a list, that list is `split->rest`.
  Shared<ElementSplit> split;
  /// The two axes of the lattice, or kNone for a loop that is not on the lattice.
  AxisId row = kNone;
  AxisId column = kNone;
  /// For the seams of a lattice, the storage positions in each of its rows. It is 0 for any other
  /// loop, and if a row's positions are not consecutive.
  int64_t positions_per_row = 0;

  bool is_on_lattice() const { return row != kNone; }
  bool operator==(const LoopDomain&) const = default;
};

struct TileShape {
  /// The greatest extent of a tile along each loop of the last kernel.
  std::array<int64_t, kMaxRank> extents{};
  /// How far a tile advances at a time along the rolled axis.
  int64_t rows_per_step = 1;
  /// A fold computes its terms in pieces of at most these extents, and adds each piece up while it
  /// is in the first-level cache.
  std::array<int64_t, kMaxRank> piece{};
  /// The loop along which a piece's rows go to the same results, or kNone.
  int piece_rows = kNone;
  /// See Work::tapered.
  int tapered = 0;
  int64_t finest = 0;

  bool operator==(const TileShape&) const = default;
};

/// The chunks of a loop that reads tables, and the elements that each stage computes for a chunk.
struct ElementLists {
  /// For each kernel that is its own home: chunk c covers the kernel's counter from starts[c] up to
  /// starts[c + 1].
  std::vector<std::vector<int64_t>> starts;
  /// The contents of each Indices buffer: a stage's elements, or the positions that a gather reads.
  std::map<int, std::vector<int32_t>> indices;

  bool operator==(const ElementLists&) const = default;
};

/// Where one buffer lies in a worker's memory.
struct BufferSchedule {
  struct Axis {
    /// The loop of the writing kernel that runs along this axis.
    int loop = 0;
    /// In bytes.
    int64_t stride = 0;
    /// Whether the buffer keeps only the last few indices along this axis.
    bool rolls = false;
    /// Whether the buffer starts at a multiple of kVectorAlignment along this axis.
    bool is_aligned = false;

    bool operator==(const Axis&) const = default;
  };

  /// A position in Nest::buffers.
  int buffer = kNone;
  int element_size = 0;
  /// Outermost first.
  std::vector<Axis> axes;
  /// The rows of the ring, which are a power of two, or 0 if the buffer is no ring.
  int64_t ring_rows = 0;
  /// In bytes from the start of the worker's memory.
  int64_t offset = 0;
  int64_t bytes = 0;

  bool operator==(const BufferSchedule&) const = default;
};

/// An input that a kernel would copy unchanged. See plain_copies.hpp.
struct CopiedInput {
  /// A position in Nest::buffers.
  int buffer = kNone;
  /// In bytes, along each loop of the kernel.
  std::array<int64_t, kMaxRank> strides{};

  bool operator==(const CopiedInput&) const = default;
};

struct KernelSchedule {
  enum class Kind : uint8_t {
    Unused,    ///< a stage of which nothing is needed
    Buffered,  ///< a stage that each tile computes into its worker's memory
    Stored,    ///< a stage that is computed whole, into a field, before the tiles
    Last,      ///< the kernel that writes the outputs, or the terms of a fold
  };
  /// How one loop of the kernel follows a tile.
  struct Follow {
    /// The dimension of the tile, or kNone for a loop that runs over all of `box` in every tile.
    int dimension = kNone;
    Halo halo;

    bool operator==(const Follow&) const = default;
  };

  Kind kind = Kind::Unused;
  /// What all tiles together compute. Along a location, a stage follows the lists instead.
  Box box{1};
  /// One for each loop, unless the kernel is Unused or Stored.
  std::vector<Follow> follows;
  /// The buffers that the kernel fills in a worker's memory.
  std::vector<BufferSchedule> buffers;
  /// For a Stored stage, the greatest extent of its own tiles along each loop. 0 sets no limit.
  std::vector<int64_t> stored_tile;
  /// If a fold's kernel would only copy inputs, the input for each of its stores.
  std::vector<CopiedInput> copied;
  /// If the kernel would only add up the columns of an input, that input. See column_sums.hpp.
  std::optional<CopiedInput> summed;

  /// The bounds of a Stored stage's fields, which are `box` with an aligned start of each row.
  Box stored_bounds() const;
  /// What the Scheduler cuts into tiles in order to fill those fields.
  Work stored_work() const;
  bool operator==(const KernelSchedule&) const = default;
};

/// One stage graph on one domain.
struct LoopSchedule {
  LoopDomain domain;
  TileShape tile;
  /// What the Scheduler cuts into tiles. If there are lists, it counts chunks along the location.
  Work work;
  /// The axis along which a tile advances `tile.rows_per_step` rows at a time, or kNone.
  AxisId rolled = kNone;
  /// How far ahead the kernels prefetch. See Nest::step_word.
  int64_t prefetch_distance = 1;
  /// One for each kernel of the nest. Values with no kernel of their own are inlined.
  std::vector<KernelSchedule> kernels;
  /// Present if a kernel reads a stage through tables.
  Shared<ElementLists> lists;
  /// In place of `lists`, if the only gathers are of storage positions. The loop is then one chunk,
  /// which tiles may cut anywhere.
  Shared<ElementLists> neighbors;
  /// The memory that each worker needs for the kernels' arguments and buffers.
  int64_t worker_bytes = 0;
  /// Whether any output is written with streaming stores.
  bool streams = false;
  /// The position of the set that the loop computes a part of, among the statement's resolved sets.
  size_t resolved_set = 0;

  bool is_stored(size_t kernel) const {
    return kernels[kernel].kind == KernelSchedule::Kind::Stored;
  }
  /// The rows that a wavefront sees. They are the indices of the outermost loop, except that seams
  /// lie in the rows of their lattice.
  Run rows() const;
  /// The indices of the outermost loop that lie in some of those rows.
  Run indices_in(Run rows) const;
  int64_t stored_stages() const {
    return std::ranges::count(kernels, KernelSchedule::Kind::Stored, &KernelSchedule::kind);
  }
  bool operator==(const LoopSchedule&) const = default;
};

/// One assignment or fold, on this rank.
struct StatementSchedule {
  /// The boxes that are copied first, by field, because the statement overwrites what it reads.
  std::map<FieldId, Box> copies;
  /// Whether messages between ranks are under way while `loops` run.
  bool overlaps_messages = false;
  /// The loops that read no ghost, in the order in which they run.
  std::vector<LoopSchedule> loops;
  /// The loops that run after the ghosts have arrived.
  std::vector<LoopSchedule> late_loops;
  /// The mesh elements that are assigned, and how many of them colorized kernels compute.
  int64_t elements = 0;
  int64_t colorized = 0;

  /// Whether each tile can run by itself, with nothing to be done before or after all of them.
  bool runs_in_parts(bool can_copy_parts = false) const {
    return !overlaps_messages && (copies.empty() || can_copy_parts) &&
           std::ranges::all_of(loops, [](const auto& loop) { return loop.stored_stages() == 0; });
  }
  /// Whether the statement is on a mesh, and would go through its elements several times.
  bool has_parts() const {
    return loops.size() + copies.size() > 1 &&
           (elements > 0 || (!loops.empty() && loops.back().domain.positions_per_row > 0));
  }
  bool operator==(const StatementSchedule&) const = default;
};

/// The two axes along which a wavefront is cut, as positions in an array.
inline constexpr size_t kRows = 0;
inline constexpr size_t kColumns = 1;

/// By how many rows and columns one pass of a wavefront runs behind the first.
using Lag = std::array<int64_t, 2>;

struct WavefrontAxis {
  /// kNone for the columns of a wavefront that takes its rows whole. It then has one column.
  AxisId axis = kNone;
  /// The indices of all passes together.
  int64_t start = 0;
  int64_t stop = 1;
  /// How many rows a pass computes at a time, or how many columns a strip has.
  int64_t step = 1;
  /// Strips begin at multiples of this, which keeps their vectors whole.
  int64_t granule = 1;
  /// The bounds of a periodic axis, around which the indices wrap. It is empty for any other.
  Run period;

  int64_t extent() const { return stop - start; }
  /// Whether the last index borders on the first.
  bool wraps() const { return period.size() == extent(); }
  bool operator==(const WavefrontAxis&) const = default;
};

/// The order in which a wavefront goes through memory, which wavefront.hpp describes.
struct WavefrontShape {
  std::array<WavefrontAxis, 2> axes;
  /// The rows are cut into this many slabs, which the workers run side by side.
  int64_t slabs = 1;

  /// The greatest lag along the rows at which the wedges at the two ends of a slab do not meet.
  int64_t room() const { return axes[kRows].extent() / slabs / 2; }
  bool operator==(const WavefrontShape&) const = default;
};

/// Consecutive statements that run in one pass over memory.
struct WavefrontSchedule {
  /// The position of the first statement, in the list that the wavefronts were chosen from.
  int first = 0;
  WavefrontShape shape;
  /// One for each statement. A single statement is a wavefront if it passes rows on to its seams.
  std::vector<Lag> lags;
  /// Empty, or for each statement what takes the place of LoopSchedule::prefetch_distance.
  std::vector<int64_t> prefetch_distances;

  int statements() const { return static_cast<int>(lags.size()); }
  bool operator==(const WavefrontSchedule&) const = default;
};

/// What a time block does with one statement of the loop.
enum class RoundRole : uint8_t {
  Ahead,     ///< runs at once, since it uses no swept field
  Sweep,     ///< an assignment, which runs patch by patch
  Transfer,  ///< a Swap or a Keep, whose values move patch by patch
  Scatter,   ///< a fold with few terms, which are computed at once and added patch by patch
  Sample,    ///< runs after the wavefront, which saves the few elements that the statement reads
  Barrier,   ///< ends the block, and then runs by itself
};

/// Rows of a lattice that are divided alike. seam_bands.hpp explains the division.
struct Stripe {
  Run rows;
  /// The columns that the wavefront computes, and all others.
  Runs inner;
  Runs band;

  bool operator==(const Stripe&) const = default;
};

/// All rows of a lattice in order, and one more for the elements that follow them.
using Stripes = std::vector<Stripe>;

/// Several rounds of a loop that run as one wavefront. time_block.hpp describes how.
struct TimeBlockSchedule {
  /// At least 2.
  int64_t rounds = 0;
  /// Whether the statements of a single round gain from running together.
  bool suits_one_round = false;
  WavefrontShape shape;
  /// The greatest lag that is expected. A block ends early if it outgrows the shape or the bands.
  Lag lag{};
  /// One for each statement within the loop, in the order of the text.
  std::vector<RoundRole> roles;
  /// The fields that the wavefront writes.
  std::set<FieldId> swept;
  /// The scalars and small fields that may change before the wavefront reads them. Each pass has
  /// its own copy of them.
  std::set<FieldId> held;
  /// On a lattice, its division for each lag that a pass may have. Otherwise this is empty.
  std::vector<Stripes> bands;
  /// The splits of the sweeps, from which `bands` follow.
  std::vector<Shared<ElementSplit>> splits;

  bool operator==(const TimeBlockSchedule&) const = default;
};

/// As much of a fencil's schedule as follows from the arguments, before anything has run.
struct ProgramSchedule {
  MachineModel machine;
  /// An entry for each statement that for_each_statement() visits. Only assignments and folds have
  /// a schedule, and not if they lie in a branch that is not taken or depend on an earlier result.
  std::vector<std::optional<StatementSchedule>> statements;
  /// WavefrontSchedule::first is a position in `statements`.
  std::vector<WavefrontSchedule> wavefronts;
  /// By the position of the loop in `statements`. The steps of a run are the loop kNone.
  std::map<int, TimeBlockSchedule> time_blocks;

  bool operator==(const ProgramSchedule&) const = default;
};

/// The position of `axis` among a kernel's loops, or kNone.
inline int loop_index(const Kernel& kernel, AxisId axis) {
  const auto found = std::ranges::find(kernel.loops, axis);
  return found == kernel.loops.end() ? kNone : static_cast<int>(found - kernel.loops.begin());
}

/// How many positions along `axes` kernel `k` of the loop computes, not counting the halos of
/// stages.
double count_positions(const Nest& nest, const LoopSchedule& loop, size_t k, AxisSet axes);

}  // namespace fencil
