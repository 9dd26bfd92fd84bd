// How one segment is computed: a nest of kernels that run tile by tile.
//
// The last kernel writes the outputs. Those before it are stages: they compute what would otherwise
// be computed at several positions, and scans, into buffers the size of a tile. Nothing here knows
// of colors or of the CPU; a lattice is two Cartesian axes, and a mesh's tables are fields of
// indices.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontend/ir/program.hpp"

namespace fencil {

inline constexpr int64_t kLineBytes = 64;
/// More than the vectors at the two ends of a loop reach past its bounds.
inline constexpr int64_t kSlackBytes = 512;

/// What a plan needs to know about a field's memory.
struct Layout {
  /// From the largest stride to the smallest.
  std::vector<AxisId> order;
  /// The last of them has unit stride.
  bool contiguous = false;
  /// In bytes, by declared axis. Empty for a buffer whose strides are only known when it runs.
  std::vector<int64_t> strides;
  /// Parts of one field are at these distances, in bytes, from its origin.
  FieldId part_of = kNone;
  int64_t offset = 0;
  /// kSlackBytes before and after its memory may be read.
  bool has_slack = false;
  /// If not 0, its location is stored in blocks of so many elements, with a gap of so many strides
  /// after each.
  int64_t block = 0;
  int64_t block_gap = 0;
};

/// Choices that change the speed of a plan and never its results.
struct Tuning {
  /// A value is staged if computing it again at its other positions would cost more operations than
  /// this.
  /// For one that is read through tables, where those positions share nothing, the limit is a
  /// tenth.
  int recompute_limit = 80;
  /// Code generation is superlinear in the operations of a loop, so a kernel is split at about this
  /// many.
  int kernel_limit = 256;
  /// What a tile may keep in cache; 0 takes it from the machine.
  int64_t cache_bytes = 0;
  bool streaming_stores = true;
  bool prefetch = true;

  bool operator==(const Tuning&) const = default;
};

/// Up to this step, going through the gaps of a set in vectors is quicker than skipping them.
inline constexpr int64_t kShortStep = 16;

struct PlanOptions {
  std::function<Layout(FieldId)> layout_of;
  /// Locations whose elements are not stored in the order of their numbers.
  AxisSet numbered;
  /// A location that is stored by number, and on which the segment has a list all the same.
  AxisSet listed;
  /// The segment covers a few runs of storage positions, so it needs no list even on such a
  /// location.
  bool in_runs = false;
  /// Axes on which the caller keeps every read inside its field, by leaving out Nest::reach.
  AxisSet padded;
  /// Axes whose index sets may have a step, and those of them where it may be longer than
  /// kShortStep.
  AxisSet strided;
  AxisSet far_strided;
  Tuning tuning;
  /// Whether an output should be written around the caches.
  std::function<bool(FieldId)> streams;
  /// Streaming does not pay in a short row that starts or ends inside a line.
  bool streams_whole_lines = false;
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
  /// Where its words start among the arguments: the address of index 0, a mask for the rolled axis,
  /// and a stride in bytes for each axis of the field.
  int word = 0;
  /// Of a Stage or of Terms: the kernel that writes it.
  int producer = kNone;
  /// Of a Stage: if no kernel writes it, the buffer of the same values that it is transposed from.
  int twin_of = kNone;
  /// Of an Output.
  bool streams = false;

  bool is_scratch() const { return kind == Kind::Stage || kind == Kind::Terms; }
};

/// Why a value has a buffer.
struct StageReason {
  enum class Kind : uint8_t { Reused, Hoisted, Scan, ScanOperand, Long };

  Kind kind = Kind::Reused;
  Span span;
  /// The positions at which it is needed.
  int64_t uses = 0;
};

/// Kernels have Load nodes in place of fields and moves. Index is a loop's counter, Arg one of
/// Nest::uniforms, Hi the stop of a loop, and Var the state of the kernel's scan.
struct Kernel {
  struct Store {
    int buffer = kNone;
    std::vector<Expr> indices;
    Expr value = nullptr;
  };
  /// The kernel reads `producer` at the end of `path`; `buffer` says where that is in the
  /// producer's list.
  struct Gather {
    int buffer = kNone;
    int producer = kNone;
    Path path;
  };

  /// The line of an input at this kernel's position in the next step along the rolled axis.
  struct Prefetch {
    struct Index {
      /// kNone for a constant index.
      AxisId loop = kNone;
      /// The counter of this loop counts whole vectors.
      bool in_vectors = false;
      int64_t offset = 0;
    };
    int buffer = kNone;
    std::vector<Index> indices;
  };

  /// Outermost first.
  std::vector<AxisId> loops;
  /// The loop that runs in vectors, if any: the last, or the one before the vertical's.
  AxisId vector_axis = kNone;
  std::vector<Store> stores;
  std::vector<Prefetch> prefetches;
  /// Loads that are only prefetched: the columns that tables lead to from an element further on.
  std::vector<Expr> ahead;
  /// Each vector is stored after the next has been loaded, because a load that overlaps a recent
  /// store waits for it to finish.
  bool delays_stores = false;

  /// Of a scan, whose loop is the last and whose stores are its next states.
  std::vector<Expr> starts;
  bool forward = true;
  /// The bounds of that loop, for the host to evaluate.
  Expr lb = nullptr;
  Expr ub = nullptr;

  /// The location among the loops. That loop runs over `list` if there is one, else over storage.
  AxisId location = kNone;
  int list = kNone;
  /// The kernel whose elements it computes: itself, or a reader that needs it at no others.
  int home = kNone;
  std::vector<Gather> gathers;

  /// By buffer: the offsets from this kernel's position at which it is read, along the axes that
  /// have such.
  std::map<int, Halos> reads;

  /// By input: the constant indices with which it is read, along each axis that has no offsets.
  std::map<int, std::set<std::map<AxisId, int64_t>>> fixed_reads;

  /// Per position, in additions.
  int cost = 0;
  /// Of each value of a stage.
  std::vector<StageReason> reasons;

  bool ends_in_vectors() const { return !loops.empty() && loops.back() == vector_axis; }
  bool has_consecutive_elements() const {
    return location != kNone && location == vector_axis && list == kNone;
  }
  bool is_scan() const { return !starts.empty(); }
};

struct Nest {
  std::string name;
  /// Producers first.
  std::vector<Kernel> kernels;
  std::vector<Buffer> buffers;
  /// Int64 expressions of the source program that the host evaluates. Argument word n is uniform n.
  std::vector<Expr> uniforms;
  AxisSet strided;
  AxisSet far_strided;
  /// Where lb, step and width of each loop of the last kernel start among the arguments.
  int set_word = 0;
  /// Holds how many rows a tile advances at a time.
  int step_word = 0;
  int words = 0;
  /// Tiles advance along this axis, and stages keep only the rows of it that are still needed.
  AxisId rolled = kNone;
  /// Axes along which a tile must be whole.
  AxisSet uncut;
  /// By buffer: the offsets from a tile at which it is read.
  std::map<int, Halos> reach;
  /// If not 0, a kernel whose lanes are consecutive elements of a location must not cross a
  /// multiple of this.
  int64_t block = 0;
  /// Of its segment.
  Span span;

  const Kernel& root() const { return kernels.back(); }
  Span span_of(const Kernel& kernel) const {
    return kernel.reasons.empty() || !kernel.reasons[0].span ? span : kernel.reasons[0].span;
  }
};

/// `segment` has no calls and no reductions, and its outputs have one shape.
Nest plan(Module& module, const Segment& segment, bool is_fold, const PlanOptions& options);

std::string print(Module& module, const Nest& nest);

}  // namespace fencil
