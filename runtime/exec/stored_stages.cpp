#include "runtime/exec/stored_stages.hpp"

#include <algorithm>

namespace fencil {
namespace {

/// Writing a value to memory and reading it back takes about as long as this many operations.
constexpr double kTripCost = 40;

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

}  // namespace

std::vector<bool> choose_stored_stages(const Nest& nest, std::span<const Box> boxes,
                                       const TileShape& shape) {
  const size_t count = nest.kernels.size();
  std::vector<bool> stored(count);
  for (size_t k = 0; k + 1 < count; ++k) {
    const Kernel& kernel = nest.kernels[k];
    // A stage on a location has only the elements of its tile's list, and a scan's buffers are made
    // for tiles.
    const auto is_transposed = [&](const Buffer& buffer) {
      return buffer.producer == static_cast<int>(k) && buffer.twin_of != kNone;
    };
    if (kernel.location != kNone || !kernel.ends_in_vectors() || boxes[k].empty()) continue;
    if (!nest.uncut.empty() && std::ranges::any_of(nest.buffers, is_transposed)) continue;
    const auto is_whole = [&](const auto& read) {
      const int producer = nest.buffers[read.first].producer;
      return producer == kNone || stored[producer];
    };
    if (!std::ranges::all_of(kernel.reads, is_whole)) continue;
    const double wasted = (repeats(nest, kernel, boxes[k], boxes.back(), shape) - 1) * kernel.cost;
    stored[k] = wasted > kTripCost * static_cast<double>(kernel.stores.size());
  }
  return stored;
}

}  // namespace fencil
