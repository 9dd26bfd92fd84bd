#include "runtime/engines/compiled/tile_shape.hpp"

#include <algorithm>
#include <bit>

#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/buffer_layout.hpp"
#include "scheduler/threads/tiling.hpp"

namespace fencil {
namespace {

/// Fewer points than this are not worth a call of a kernel.
constexpr double kPointsPerCall = 1024;
/// Fewer points than this are not worth handing to another thread.
constexpr double kPointsPerTask = 16384;
/// The additions and inputs of the stencil that kPointsPerTask is meant for.
constexpr double kLightStencil = 8;
/// A kernel takes so many times as long if it gathers its lanes.
constexpr double kCostOfGathers = 4;
/// A whole cache line for one value, in additions.
constexpr double kCostOfLine = 16;
constexpr int64_t kValuesPerPiece = 2048;
/// Rows that follow each other in memory are fetched a piece ahead, so their pieces are shorter.
constexpr int64_t kRowsPerPiece = 16;
constexpr int64_t kNearRowsPerPiece = 8;
constexpr double kBytesOfTotal = 32;
/// A tile that only reduces columns has no halo to pay for, so its stages may as well stay near the
/// first-level cache.
constexpr double kColumnTileBytes = 64 << 10;
constexpr int kTasksPerWorker = 8;
/// A tile is at least this many times as long as its halo, which is computed twice.
constexpr int64_t kHaloRatio = 8;
/// Without stages, a halo is only read twice. That costs less than cutting the rows short.
constexpr int64_t kReadHaloRatio = 4;
constexpr int64_t kShortestVectorRun = 64;
constexpr int64_t kShortestScanRun = 32;
/// In passes of a few levels, long runs through memory matter more than the size of the stages.
constexpr int64_t kShortestPassRun = 160;
/// The most levels that go inside a vector loop, where each level is one more stream through
/// memory. A kernel that reads tables gets twice as many.
constexpr int64_t kLevelsInside = 4;
/// The levels that take turns in a row of a lattice. Cutting such rows short costs more than
/// overflowing a tile's share of the cache.
constexpr int64_t kLevelsInRows = 8;
constexpr double kRoomForRows = 2;
/// Joined stages go through each row only once, so long rows gain more than a farther cache costs.
constexpr double kRoomForJoined = 1.5;
/// In blocks of at most so many elements, the levels lie close enough together to be one stream. A
/// tile then takes all of them.
constexpr int64_t kSmallBlock = 128;
/// So many cache lines of one input survive in the first-level cache.
constexpr double kLinesAcross = 256;

class Chooser {
 public:
  Chooser(const Module& module, const Nest& nest, std::span<const KernelSchedule> kernels)
      : m_(module),
        nest_(nest),
        loops_(nest.root().loops),
        kernels_(kernels),
        kept_rows_(rows_to_keep(nest, kernels)) {
    for (int d = 0; d < rank(); ++d)
      shape_.extents[d] = std::min(kernels.back().box.extent(d), kLongestLoop);
  }

  TileShape run(int workers, double cache_bytes) {
    std::vector<int> order;
    if (nest_.reduces_columns() && nest_.rolled == kNone)
      cache_bytes = std::min(cache_bytes, kColumnTileBytes);
    if (nest_.has_joined_stages()) cache_bytes *= kRoomForJoined;
    for (int d = 0; d < rank(); ++d) {
      if (nest_.uncut.has(loops_[d]) || loops_[d] == nest_.rolled) continue;
      if (is_inside(d) && !has_small_blocks())
        shape_.extents[d] =
            std::min(shape_.extents[d],
                     std::max(nest_.root().location == kNone ? kLevelsInside : 2 * kLevelsInside,
                              kHaloRatio * halo(d)));
      if (loops_[d] == nest_.in_rows) {
        const int64_t levels = (has_small_blocks() ? 2 : 1) * kLevelsInRows;
        shape_.extents[d] = std::min(shape_.extents[d], std::max(levels, kHaloRatio * halo(d)));
        cache_bytes *= kRoomForRows;
      } else if (!is_inside(d)) {
        order.push_back(d);
      }
    }
    // Cutting costs nothing along an axis that has neither a halo nor vectors.
    std::ranges::sort(order, {}, [&](int d) { return std::tuple(is_vector(d), halo(d) > 0, d); });
    for (const int d : order) {
      while (footprint() > cache_bytes && halve(d)) {
      }
    }
    // A tile that overflows the whole cache does better with a larger share of halo.
    for (const int d : order) {
      while (nest_.rolled != kNone && footprint() > 2 * cache_bytes && halve(d, kReadHaloRatio)) {
      }
    }
    cut_across_layouts();
    for (const int d : order) {
      while (!nest_.folded.has(loops_[d]) && totals_bytes() > cache_bytes / 2 && halve(d)) {
      }
    }
    if (workers > 1) {
      // Costly points are shared out even if they are few, but in few tiles, which have little
      // halo.
      const bool has_no_halo = nest_.kernels.size() == 1 && nest_.root().lines_per_lane > 0;
      share_out((has_no_halo ? kTasksPerWorker : 2) * workers, kPointsPerTask / weight_of_point());
      share_out(tasks_per_worker() * workers, kPointsPerTask);
      if (nest_.root().location == kNone && rank() > 1) choose_taper();
    }
    if (const auto rolled = std::ranges::find(loops_, nest_.rolled); rolled != loops_.end()) {
      const int64_t rows = shape_.extents[rolled - loops_.begin()];
      // A kernel that is alone hands nothing on through the cache.
      const double step = nest_.kernels.size() == 1 ? kPointsPerTask : kPointsPerCall;
      shape_.rows_per_step =
          std::clamp(static_cast<int64_t>(step * rows / points()), int64_t{1}, rows);
      if (nest_.has_joined_stages()) shape_.rows_per_step = 1;
      if (nest_.root().paired == nest_.rolled) shape_.rows_per_step += shape_.rows_per_step % 2;
    }
    if (nest_.has_terms()) choose_pieces();
    return shape_;
  }

 private:
  /// Joined stages are slow in the first rows of a tile. A run of elements costs little to cut.
  int tasks_per_worker() const {
    if (nest_.has_joined_stages()) return 2;
    return nest_.root().location == kNone ? kTasksPerWorker : 2 * kTasksPerWorker;
  }

  /// The pieces of a last tile stay worth a task, and several times as long as their halo.
  void choose_taper() {
    const int d = std::max(loop_index(nest_.root(), nest_.rolled), 0);
    const double rows = kPointsPerTask * static_cast<double>(shape_.extents[d]) / points();
    shape_.tapered = d;
    shape_.finest = std::max(kReadHaloRatio * (halo(d) + 1), static_cast<int64_t>(rows));
  }

  /// Cuts the tile until there are `wanted` tasks, unless they would have fewer points than
  /// `least`.
  void share_out(int wanted, double least) {
    for (int d = 0; d < rank(); ++d) {
      while (tasks() < wanted && points() >= 2 * least && !nest_.uncut.has(loops_[d]) && halve(d)) {
      }
    }
  }

  /// How many points of a light stencil take as long as one point of this nest.
  double weight_of_point() const {
    double cost = 0;
    for (const Kernel& kernel : nest_.kernels) {
      const bool gathers = kernel.location != kNone && kernel.vector_axis == kernel.location &&
                           (kernel.list != kNone || reads_tables(kernel));
      cost +=
          (kernel.cost + static_cast<double>(kernel.reads.size())) * (gathers ? kCostOfGathers : 1);
      cost += kernel.lines_per_lane * kCostOfLine;
    }
    return std::clamp(cost / kLightStencil, 1.0, kPointsPerTask / kPointsPerCall);
  }

  bool reads_tables(const Kernel& kernel) const {
    return std::ranges::any_of(
        kernel.reads, [&](const auto& read) { return is_table(nest_.buffers[read.first]); });
  }

  /// An input in another layout than the loops has its unit stride along an outer loop. Each point
  /// inside that loop then reads a cache line of its own, which must last until the next index.
  void cut_across_layouts() {
    for (const Buffer& buffer : nest_.buffers) {
      const std::vector<AxisId>& order = buffer.layout.order;
      if (buffer.kind != Buffer::Kind::Input || !buffer.layout.contiguous || is_table(buffer))
        continue;
      const int along = loop_index(nest_.root(), order.back());
      if (along == kNone || is_vector(along) || is_inside(along) || shape_.extents[along] == 1)
        continue;
      const auto is_crossed = [&](int d) { return AxisSet::of(order).has(loops_[d]); };
      const auto lines = [&] {
        double product = 1;
        for (int d = along + 1; d < rank(); ++d)
          product *= is_crossed(d) ? static_cast<double>(shape_.extents[d]) : 1;
        return product;
      };
      for (int d = along + 1; d < rank(); ++d) {
        while (is_crossed(d) && !nest_.uncut.has(loops_[d]) && lines() > kLinesAcross && halve(d)) {
        }
      }
    }
  }

  bool is_table(const Buffer& buffer) const {
    return m_.fields[buffer.field].role == FieldRole::Table;
  }

  void choose_pieces() {
    const int last = rank() - 1;
    const auto longest = [&](int d) {
      return loops_[d] == nest_.rolled ? shape_.rows_per_step : shape_.extents[d];
    };
    for (int d = 0; d < last; ++d) {
      if (nest_.folded.has(loops_[d])) shape_.piece_rows = d;
    }
    // Where each lane has a result of its own, a few rows share the loading and storing of it.
    const int rows = shape_.piece_rows;
    const bool shares = rows != kNone && !nest_.folded.has(loops_[last]);
    const int64_t most = rows + 1 == last ? kNearRowsPerPiece : kRowsPerPiece;
    const int64_t reserved = shares ? std::min(most, longest(rows)) : 1;
    int64_t room =
        std::max(kValuesPerPiece / std::ssize(nest_.terms()), kValuesPerPiece / 4) / reserved;
    for (int d = last; d >= 0; --d) {
      shape_.piece[d] = std::clamp<int64_t>(d == rows ? room * reserved : room, 1, longest(d));
      room = std::max<int64_t>((d == rows ? room * reserved : room) / shape_.piece[d], 1);
    }
  }

  int rank() const { return static_cast<int>(loops_.size()); }
  bool has_small_blocks() const { return nest_.block > 0 && nest_.block <= kSmallBlock; }
  bool is_inside(int d) const { return d + 1 == rank() && !nest_.root().ends_in_vectors(); }
  bool is_vector(int d) const {
    return std::ranges::count(nest_.kernels, loops_[d], &Kernel::vector_axis) > 0;
  }

  int64_t halo(int buffer, AxisId axis) const {
    const auto found = nest_.reach.find(buffer);
    return found != nest_.reach.end() && found->second.contains(axis)
               ? found->second.at(axis).size()
               : 0;
  }

  int64_t halo(int d) const {
    int64_t widest = loops_[d] == nest_.root().location && nest_.kernels.size() > 1 ? 2 : 0;
    for (const auto& entry : nest_.reach)
      widest = std::max(widest, std::min<int64_t>(halo(entry.first, loops_[d]), 64));
    return widest;
  }

  bool halve(int d, int64_t ratio = kHaloRatio) {
    const int64_t half = (shape_.extents[d] + 1) / 2;
    int64_t shortest = is_vector(d) ? kShortestVectorRun : 1;
    if (loops_[d] != nest_.root().vector_axis || nest_.reduces_columns() ||
        (has_small_blocks() && is_inside(rank() - 1) && nest_.rolled != kNone))
      shortest = std::min<int64_t>(shortest, kShortestScanRun);
    if (is_vector(d) && nest_.runs_in_passes()) shortest = kShortestPassRun;
    if (nest_.kernels.size() == 1) ratio = kReadHaloRatio;
    if (shape_.extents[d] == 1 || half < std::max(shortest, ratio * halo(d))) return false;
    // Along the last loop, tiles end at aligned distances. Two halves must still cover the whole.
    const bool is_aligned = d + 1 == rank() && half > Tiling::kAlignment;
    shape_.extents[d] = is_aligned ? round_up(half, Tiling::kAlignment) : half;
    return true;
  }

  double points() const {
    double product = 1;
    for (int d = 0; d < rank(); ++d) product *= static_cast<double>(shape_.extents[d]);
    return product;
  }

  /// The bytes of the totals to which a tile of a fold comes back again and again.
  double totals_bytes() const {
    double bytes = 0;
    for (int d = 0; d < rank(); ++d) {
      if (!nest_.folded.has(loops_[d])) bytes *= static_cast<double>(shape_.extents[d]);
      if (nest_.folded.has(loops_[d]) && bytes == 0) bytes = kBytesOfTotal;
    }
    return bytes;
  }

  double tasks() const { return static_cast<double>(kernels_.back().box.volume()) / points(); }

  /// The bytes that a tile keeps in cache between two uses. These are its buffers and, if the tile
  /// rolls, the rows of its fields that are still needed.
  double footprint() const {
    double total = 0;
    for (int n = 0; n < std::ssize(nest_.buffers); ++n) {
      const Buffer& buffer = nest_.buffers[n];
      if (buffer.kind == Buffer::Kind::Terms ||
          (buffer.is_scratch() && kernels_[buffer.producer].kind == KernelSchedule::Kind::Unused))
        continue;
      double bytes = size_of(m_.fields[buffer.field].dtype);
      for (const AxisId axis : m_.fields[buffer.field].axes)
        bytes *= static_cast<double>(kept(n, axis));
      // A chunk of elements cannot roll. It may be larger than the cache, to keep its halo small.
      if (nest_.root().location != kNone) bytes /= 4;
      if (buffer.is_scratch() || nest_.rolled != kNone) total += bytes;
    }
    return total;
  }

  /// How many indices along `axis` a tile keeps of buffer `n`.
  int64_t kept(int n, AxisId axis) const {
    const Buffer& buffer = nest_.buffers[n];
    const int64_t extra =
        std::min<int64_t>(axis == nest_.rolled ? kept_rows_[n] : halo(n, axis), 64);
    if (buffer.overwriting && axis != m_.vertical &&
        (axis == nest_.rolled || !buffer.overwriting->keeps_row))
      return 1;
    if (axis == nest_.rolled)
      return buffer.is_scratch() ? std::bit_ceil<uint64_t>(extra + 1) : extra + 1;
    if (m_.axes[axis].kind == AxisKind::Location) axis = nest_.root().location;
    if (const auto d = std::ranges::find(loops_, axis); d != loops_.end())
      return shape_.extents[d - loops_.begin()] + extra;
    if (!buffer.is_scratch() || kernels_[buffer.producer].summed) return 1;
    return kernels_[buffer.producer].box.extent(loop_index(nest_.kernels[buffer.producer], axis));
  }

  const Module& m_;
  const Nest& nest_;
  const std::vector<AxisId>& loops_;
  std::span<const KernelSchedule> kernels_;
  std::vector<int64_t> kept_rows_;
  TileShape shape_;
};

}  // namespace

TileShape choose_tile_shape(const Module& module, const Nest& nest,
                            std::span<const KernelSchedule> kernels, int workers,
                            int64_t cache_bytes) {
  return Chooser(module, nest, kernels).run(workers, static_cast<double>(cache_bytes));
}

}  // namespace fencil
