// The stage graph of one segment: a Nest of kernels, and the buffers between them.
//
// The last kernel writes the outputs. The kernels before it are stages. A stage computes a scan, or
// a value that would otherwise be computed at several positions. All other values are inlined.
//
// plan() makes the graph from the segment and the layouts of its fields. It is told nothing about
// the CPU: no instruction set, vector width, cache size or number of threads. Its costs count
// additions. Later steps bring in the machine: add_memory_hints() adds prefetches and streaming
// stores to the graph, and the runtime's schedule chooses the tiles and the memory of each stage.
//
// The graph knows no colors either. A lattice is two Cartesian axes, and a mesh's tables are fields
// of indices.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontend/ir/period.hpp"
#include "frontend/ir/program.hpp"

namespace fencil {

/// The vectors at the two ends of a loop reach less than this far past the loop's bounds.
inline constexpr int64_t kSlackBytes = 512;

/// How a field's location is stored in blocks. See blocks.hpp.
struct Blocking {
  /// The elements of a block, or 0 if the field has no blocks.
  int64_t size = 0;
  /// In one color of a lattice, the point (i, j) is the element `first + i * per_row + j`.
  int64_t first = 0;
  int64_t per_row = 0;

  explicit operator bool() const { return size != 0; }
  auto operator<=>(const Blocking&) const = default;
};

/// What a plan needs to know about a field's memory.
struct Layout {
  /// From the largest stride to the smallest.
  std::vector<AxisId> order;
  /// Whether the last axis of `order` has unit stride.
  bool contiguous = false;
  /// In bytes, by declared axis. Empty for a buffer whose strides are only known when it runs.
  std::vector<int64_t> strides;
  /// If the field is a part of another, such as one color: the whole field.
  FieldId part_of = kNone;
  /// The bytes from the origin of the whole field to the origin of this part.
  int64_t offset = 0;
  /// Whether kernels may read kSlackBytes before and after the field's memory.
  bool has_slack = false;
  /// Whether all indices of the field can be read. A host's slice of a distributed field lacks
  /// some.
  bool is_whole = false;
  /// The end of the contiguous axis, if the rest of that cache line may be overwritten.
  std::optional<int64_t> padded_end;
  Blocking blocks;
  /// The gap after each block, in strides of the location.
  int64_t block_gap = 0;
  /// For each periodic axis, the storage positions into which a load wraps its index.
  std::map<AxisId, Period> periods;
};

/// Up to this step, going through the gaps of a set in vectors is quicker than skipping them.
inline constexpr int64_t kShortStep = 16;

struct PlanOptions {
  std::function<Layout(FieldId)> layout_of;
  /// Locations whose elements are not stored in the order of their numbers.
  AxisSet numbered;
  /// A location along which the segment runs over a list, even if it is stored by number.
  AxisSet listed;
  /// Whether the segment covers a few runs of storage positions. It then needs no list, even along
  /// a `numbered` location.
  bool in_runs = false;
  /// The axes of a colorized segment. Any other segment has none.
  LatticeAxes lattice;
  /// Axes along which an index set may have a step.
  AxisSet strided;
  /// Axes along which that step may be longer than kShortStep.
  AxisSet far_strided;
  /// A value gets a stage if computing it again at its other positions would cost more additions
  /// than this. For a value that is read through tables the limit is a tenth, because those
  /// positions share no work.
  int recompute_limit = 0;
  /// Whether the target has only 16 vector registers.
  bool has_few_registers = false;
  /// The size of one of them.
  int vector_bytes = 0;
  /// Code generation is superlinear in the operations of a loop, so a kernel is split at about this
  /// many operations.
  int kernel_limit = 0;
  /// The vector loop avoids an axis along which the segment is known to have no more indices than
  /// this. See narrow_axes.hpp.
  int64_t narrow_limit = 0;
  /// Axes that the caller knows to be narrow. They change the loops, and never the stages.
  AxisSet narrow;
  /// How many of the segment's last outputs are the terms of a fold, and have no target.
  size_t terms = 0;
  /// Whether those terms all go into one floating-point sum.
  bool sums = false;

  /// Axes along which reads need no mask, because the caller stays Nest::reach away from the ends.
  AxisSet padded() const {
    return lattice.row == kNone ? AxisSet() : AxisSet::of({lattice.row, lattice.column});
  }
};

/// Offsets from `least` to `most`.
struct Halo {
  int64_t least = 0;
  int64_t most = 0;

  int64_t size() const { return most - least; }
  Halo operator+(Halo other) const { return {least + other.least, most + other.most}; }
  Halo operator|(Halo other) const {
    return {std::min(least, other.least), std::max(most, other.most)};
  }
  auto operator<=>(const Halo&) const = default;
};

using Halos = std::map<AxisId, Halo>;

/// A walk through tables: (connectivity, slot), first move first.
using Path = std::vector<std::pair<ConnectivityId, int>>;

/// How a joined stage writes each column over one that its reader has just finished with. That
/// memory is still in the first-level cache, which the next row of a ring would not be.
struct Overwriting {
  /// Whether the buffer holds a whole row of its tile. Otherwise it holds a single column.
  bool keeps_row = false;
  /// Each row lies so many columns before the row that it replaces.
  int64_t drift = 0;

  bool operator==(const Overwriting&) const = default;
};

struct Buffer {
  enum class Kind : uint8_t {
    Input,
    Output,
    Stage,    ///< per worker; along a location, indexed by position in its kernel's list
    Terms,    ///< as Stage: the values that a fold combines
    Indices,  ///< a list of elements, or of positions in another list
  };

  Kind kind = Kind::Input;
  FieldId field = kNone;
  Layout layout;
  /// The first of the buffer's argument words. They are the address of index 0, a mask for the
  /// rolled axis, and a stride in bytes for each axis of the field.
  int word = 0;
  /// For a Stage or Terms, the kernel that computes the values.
  int producer = kNone;
  /// For a Stage that is a transposed copy of another buffer, that buffer.
  int twin_of = kNone;
  /// Whether an Output gets streaming stores. add_memory_hints() sets this.
  bool streams = false;
  /// Whether the loops run far beyond an Input, so that many of its guarded reads have addresses
  /// outside it. add_memory_hints() sets this.
  bool is_short = false;
  /// For a Stage that needs no ring. join_stages() sets this.
  std::optional<Overwriting> overwriting;

  bool is_scratch() const { return kind == Kind::Stage || kind == Kind::Terms; }
};

/// Why a value has a buffer.
struct StageReason {
  enum class Kind : uint8_t { Reused, Hoisted, Scan, Transposed, Long, Blocks };

  Kind kind = Kind::Reused;
  Span span;
  /// The number of positions at which the value is needed.
  int64_t uses = 0;
};

/// Kernels have Load nodes in place of fields and moves. Index is a loop's counter, Arg one of
/// Nest::uniforms, Lo and Hi the ends of a loop, and Var the state of the kernel's scan or of an
/// Iterate.
struct Kernel {
  struct Store {
    int buffer = kNone;
    std::vector<Expr> indices;
    Expr value = nullptr;
  };
  /// The kernel reads `producer` at the end of `path`; `buffer` says where that is in the
  /// producer's list. With no producer, `buffer` has the storage position at the end of the path,
  /// or -1. Seams read that in place of tables, whose lines would each be used for one element.
  struct Gather {
    int buffer = kNone;
    int producer = kNone;
    Path path;
  };

  /// Fetches the cache line that this position of the kernel needs in the next step along the
  /// rolled axis.
  struct Prefetch {
    struct Index {
      /// kNone for an index that is the same everywhere.
      AxisId loop = kNone;
      /// Whether the counter of that loop counts whole vectors.
      bool in_vectors = false;
      int64_t offset = 0;
      /// An argument word that is added to the index, or kNone.
      int word = kNone;
      /// The counter of the loop is divided by this.
      int64_t divisor = 1;

      auto operator<=>(const Index&) const = default;
    };
    int buffer = kNone;
    std::vector<Index> indices;
    /// How far the rows of further colors lie behind the buffer's, in bytes and ascending. The
    /// vector loop then fetches all of these rows one after the other, at as many times the pace.
    std::vector<int64_t> colors;
  };

  /// Outermost first.
  std::vector<AxisId> loops;
  /// The loop that runs in vectors, if any: the last, or the one before that.
  AxisId vector_axis = kNone;
  std::vector<Store> stores;
  std::vector<Prefetch> prefetches;
  /// Loads that are only prefetched, such as the columns that an element further on needs.
  std::vector<Expr> ahead;
  /// The number of fields in which each lane has a cache line of its own, if those are prefetched.
  int lines_per_lane = 0;
  /// Whether each vector is stored only after the next one has been loaded. A load that overlaps a
  /// recent store would have to wait for that store.
  bool delays_stores = false;
  /// Whether the vector loop runs along a Cartesian axis with many indices, so that longer vectors
  /// waste few lanes. add_memory_hints() sets this.
  bool has_long_rows = false;
  /// Whether the kernel may compute a position twice, because it reads nothing that it writes.
  /// add_memory_hints() sets this.
  bool is_repeatable = false;
  /// Conditions on the vector loop's counter, and the value that each has on all `inner` levels.
  /// See row_ends.hpp.
  std::vector<std::pair<Expr, bool>> settled;
  Halo inner{-kUnbounded, kUnbounded};
  /// The outer loop that takes two indices at a time, if any, and the stores for the second index.
  /// See row_pairs.hpp.
  AxisId paired = kNone;
  std::vector<Store> second_row;
  /// The later kernel that computes most of this stage on its way, if any. See joined_stages.hpp.
  int joins = kNone;
  /// The stores of the stages that have joined this kernel.
  std::vector<Store> joined;

  /// For a scan, the initial states. The scan runs along the last loop and stores its next states.
  std::vector<Expr> starts;
  bool forward = true;
  /// The bounds of the scan's loop, which the runtime evaluates.
  Expr lb = nullptr;
  Expr ub = nullptr;
  /// If not 0, the runner calls the kernel for so many levels at a time, since each level is a
  /// stream through memory. A scan then takes up the states that it has stored for the level
  /// before.
  int levels_per_pass = 0;

  /// The location among the loops. That loop runs over `list` if there is one, else over storage.
  AxisId location = kNone;
  int list = kNone;
  /// The kernel whose elements this one computes. A stage that is read only at its reader's own
  /// elements shares the reader's home. Any other kernel is its own home.
  int home = kNone;
  std::vector<Gather> gathers;
  /// One call of the kernel must stay within one block of each of these, along its location or
  /// along the rows of its lattice.
  std::set<Blocking> cuts;

  /// For each buffer that the kernel reads, the offsets of the reads from the kernel's position. An
  /// axis is absent if no read along it has a constant offset.
  std::map<int, Halos> reads;

  /// For each buffer that the kernel reads, the combinations of indices in the reads that are the
  /// same everywhere.
  std::map<int, std::set<std::map<AxisId, Prefetch::Index>>> fixed_reads;

  /// The range of each loop along a periodic axis, where that is known. A load whose index stays
  /// inside its field does not wrap.
  Halos counters;

  /// A stage that is read under a condition leaves out the indices of a box that lie beyond these.
  Halos limits;

  /// The work at each position, in additions.
  int cost = 0;
  /// For a stage, why each of its values is not inlined.
  std::vector<StageReason> reasons;

  bool ends_in_vectors() const { return !loops.empty() && loops.back() == vector_axis; }
  bool has_consecutive_elements() const {
    return location != kNone && location == vector_axis && list == kNone;
  }
  bool has_listed_lanes() const { return list != kNone && location == vector_axis; }
  bool is_scan() const { return !starts.empty(); }
  /// Whether the kernel soon loads what it has stored, which masks slow down even if they are
  /// cheap.
  bool reloads_stores() const { return !joined.empty() || (is_scan() && levels_per_pass != 0); }
  /// The stores of the joined stages, and then the kernel's own.
  std::vector<Store> all_stores() const {
    std::vector<Store> all = joined;
    all.insert(all.end(), stores.begin(), stores.end());
    return all;
  }
};

/// The argument words of a kernel that adds up its terms, counted from Nest::sum_word. The kernel
/// reads two rounders. It writes two sums of limbs, which hold all terms whole if the faults are 0.
struct SumWords {
  static constexpr int kRounders = 0;
  static constexpr int kLimbs = 2;
  static constexpr int kFaults = 4;
  static constexpr int kCount = 5;
};

/// The stage graph of a segment.
struct Nest {
  std::string name;
  /// Producers first.
  std::vector<Kernel> kernels;
  std::vector<Buffer> buffers;
  /// Int64 expressions of the source program that the runtime evaluates. Word n holds uniform n.
  std::vector<Expr> uniforms;
  AxisSet strided;
  AxisSet far_strided;
  /// Where lb, step and width of each loop of the last kernel start among the arguments.
  int set_word = 0;
  /// The argument word that says how far ahead the kernels prefetch: in rows of the rolled axis, or
  /// in columns if the nest transposes and does not roll.
  int step_word = 0;
  /// The first of the SumWords, or kNone unless the last kernel adds up its terms.
  int sum_word = kNone;
  int words = 0;
  /// Tiles advance along this axis, and stages keep only the rows of it that are still needed.
  AxisId rolled = kNone;
  /// The vertical, if its levels take turns in each row of a lattice. A tile then has few of them.
  AxisId in_rows = kNone;
  /// Axes along which a tile must be whole.
  AxisSet uncut;
  /// For each buffer, the offsets from a tile at which any kernel reads the buffer.
  std::map<int, Halos> reach;
  /// The size of the blocks of the first field that has any, or 0.
  int64_t block = 0;
  /// For a fold, the loops along which all terms go to the same result.
  AxisSet folded;

  /// Where the segment stands in the source.
  Span span;

  const Kernel& root() const { return kernels.back(); }
  /// The last kernel's stores of terms. Those of a fold that an assignment carries follow the
  /// outputs.
  std::span<const Kernel::Store> terms() const {
    const auto is_term = [this](const Kernel::Store& store) {
      return buffers[store.buffer].kind == Buffer::Kind::Terms;
    };
    return {std::ranges::find_if(root().stores, is_term), root().stores.end()};
  }
  bool has_terms() const {
    return buffers[root().stores.back().buffer].kind == Buffer::Kind::Terms;
  }
  /// Whether a stage is transposed between two kernels whose vectors run along different axes.
  bool transposes() const {
    return std::ranges::any_of(buffers, [](const Buffer& b) { return b.twin_of != kNone; });
  }
  bool has_joined_stages() const {
    return std::ranges::any_of(kernels, [](const Kernel& k) { return k.joins != kNone; });
  }
  bool runs_in_passes() const {
    return std::ranges::any_of(kernels, [](const Kernel& k) { return k.levels_per_pass != 0; });
  }
  bool is_fold() const { return buffers[root().stores[0].buffer].kind == Buffer::Kind::Terms; }
  /// Whether the nest has a scan, and keeps only single levels of it.
  bool reduces_columns() const {
    return !uncut.empty() && (uncut & AxisSet::of(root().loops)).empty();
  }
  Span span_of(const Kernel& kernel) const {
    return kernel.reasons.empty() || !kernel.reasons[0].span ? span : kernel.reasons[0].span;
  }
};

/// `segment` has no calls and no reductions, and its outputs have one shape.
Nest plan(Module& module, const Segment& segment, const PlanOptions& options);

/// What `store` does `distance` further along `axis`.
Kernel::Store further_along(Module& module, Kernel::Store store, AxisId axis, int64_t distance);

/// For each kernel, the offsets from a tile at which the kernel is computed.
std::vector<Halos> kernel_halos(const Nest& nest);

std::string print(Module& module, const Nest& nest);
/// The name that print() gives to the field of each buffer.
std::map<FieldId, std::string> buffer_names(const Module& module, const Nest& nest);

}  // namespace fencil
