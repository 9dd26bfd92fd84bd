#include "runtime/engines/compiled/stored_stages.hpp"

#include <algorithm>

namespace fencil {
namespace {

/// Writing a value to memory and reading it back takes about as long as this many additions.
constexpr double kTripCost = 40;
constexpr int64_t kPointsPerStoredTile = 16384;

/// How often the tiles compute each value of a kernel.
double repeats(const Nest& nest, const Kernel& kernel, const Box& box, const Box& whole,
               const TileShape& shape) {
  double product = 1;
  for (int d = 0; d < whole.rank; ++d) {
    const int64_t tiles = (whole.extent(d) + shape.extents[d] - 1) / shape.extents[d];
    const auto own = std::ranges::find(kernel.loops, nest.root().loops[d]);
    if (own == kernel.loops.end()) {
      product *= static_cast<double>(tiles);
    } else if (!nest.uncut.has(*own)) {
      const int64_t extent = box.extent(static_cast<int>(own - kernel.loops.begin()));
      product *= 1 + static_cast<double>(tiles - 1) *
                         static_cast<double>(extent - whole.extent(d)) /
                         static_cast<double>(extent);
    }
  }
  return product;
}

void store_whole(KernelSchedule& kernel) {
  const Box& box = kernel.box;
  kernel.kind = KernelSchedule::Kind::Stored;
  kernel.follows.clear();
  kernel.stored_tile.resize(box.rank);
  kernel.stored_tile.back() = kPointsPerStoredTile;
  if (box.rank > 1)
    kernel.stored_tile[0] = 1 + kPointsPerStoredTile / (box.volume() / box.extent(0));
}

}  // namespace

void choose_stored_stages(const Nest& nest, LoopSchedule& loop) {
  for (size_t k = 0; k + 1 < nest.kernels.size(); ++k) {
    const Kernel& kernel = nest.kernels[k];
    const Box& box = loop.kernels[k].box;
    // A stage on a location has only the elements of its tile's list.
    if (kernel.location != kNone || !kernel.ends_in_vectors() || box.empty()) continue;
    if (kernel.joins != kNone || !kernel.joined.empty()) continue;
    // The operands and results of a scan are transposed tile by tile.
    const auto is_transposed = [&](const Buffer& buffer) {
      return buffer.producer == static_cast<int>(k) && buffer.twin_of != kNone;
    };
    if (!nest.uncut.empty() && std::ranges::any_of(nest.buffers, is_transposed)) continue;
    const auto is_whole = [&](const auto& read) {
      const int producer = nest.buffers[read.first].producer;
      return producer == kNone || loop.is_stored(producer);
    };
    if (!std::ranges::all_of(kernel.reads, is_whole)) continue;
    const double wasted =
        (repeats(nest, kernel, box, loop.domain.box, loop.tile) - 1) * kernel.cost;
    if (wasted > kTripCost * static_cast<double>(kernel.stores.size()))
      store_whole(loop.kernels[k]);
  }
}

}  // namespace fencil
