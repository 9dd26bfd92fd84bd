#include "runtime/engines/compiled/buffer_layout.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "jit/plan/index_ranges.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/transpose.hpp"

namespace fencil {
namespace {

/// In bytes.
constexpr int64_t kShortTermRow = 1024;

/// The most indices along loop `d` of kernel `k` that a tile needs at once.
int64_t capacity_of(const Nest& nest, const LoopSchedule& loop, size_t k, int d) {
  const Kernel& kernel = nest.kernels[k];
  const Box& whole = loop.kernels[k].box;
  const auto& [along, halo] = loop.kernels[k].follows[d];
  if (nest.has_terms() && k + 1 == nest.kernels.size()) {
    const bool is_whole = loop.tile.piece[d] >= whole.extent(d) && !loop.lists;
    if (d + 1 < whole.rank) return loop.tile.piece[d];
    return is_whole && kernel.loops[d] != kernel.location
               ? whole.stop[d] - (whole.start[d] & -kVectorAlignment)
               : loop.tile.piece[d] + kVectorAlignment - 1;
  }
  if (kernel.loops[d] == loop.rolled) return loop.tile.rows_per_step + halo.size();
  int64_t longest = along == kNone ? whole.extent(d) : loop.tile.extents[along] + halo.size();
  if (loop.lists && kernel.loops[d] == kernel.location) {
    const std::vector<int64_t>& starts = loop.lists->starts[kernel.home];
    longest = 0;
    for (size_t c = 1; c < starts.size(); ++c)
      longest = std::max(longest, starts[c] - starts[c - 1]);
  }
  // Either of the last two loops may run in vectors, which start before the box.
  if (d + 2 >= whole.rank) longest += kVectorAlignment - 1;
  if (kernel.loops[d] == kernel.location) return longest;
  return std::min(longest, whole.stop[d] - (whole.start[d] & -kVectorAlignment));
}

/// Everything about buffer `n` but its offset. Its last `aligned_axes` start at an aligned index.
BufferSchedule shape_buffer(const Module& module, const Nest& nest, const LoopSchedule& loop, int n,
                            size_t aligned_axes) {
  const Buffer& buffer = nest.buffers[n];
  const std::vector<AxisId>& order = buffer.layout.order;
  BufferSchedule shaped{n, size_of(module.fields[buffer.field].dtype),
                        std::vector<BufferSchedule::Axis>(order.size())};
  int64_t size = shaped.element_size;
  for (size_t a = order.size(); a-- > 0;) {
    BufferSchedule::Axis& axis = shaped.axes[a];
    axis = {loop_index(nest.kernels[buffer.producer], order[a]), size,
            order[a] == loop.rolled && buffer.kind != Buffer::Kind::Terms,
            a + aligned_axes >= order.size()};
    int64_t extent = capacity_of(nest, loop, buffer.producer, axis.loop);
    // Short rows of terms lie end to end, so that they are added up as one run.
    const bool is_packed = buffer.kind == Buffer::Kind::Terms && extent * size < kShortTermRow;
    if (axis.loop + 1 == std::ssize(order) && a + 1 < order.size() &&
        keeps_last_level(module, nest, buffer.producer)) {
      axis.stride = 0;
      extent = 1;
    } else if (axis.rolls) {
      extent = shaped.ring_rows = static_cast<int64_t>(std::bit_ceil<uint64_t>(extent));
    } else if (axis.is_aligned && !is_packed) {
      extent = round_up(extent, kTransposeBlock);
    }
    if (extent >= INT32_MAX || __builtin_mul_overflow(size, extent, &size) ||
        size > (int64_t{1} << 48)) {
      fail("an intermediate is too large for any memory");
    }
    if (a + 1 == order.size() && !is_packed) size = round_up(size, kCacheLine);
  }
  shaped.bytes = round_up(size, kCacheLine);
  return shaped;
}

}  // namespace

bool keeps_last_level(const Module& module, const Nest& nest, int k) {
  const Kernel& scan = nest.kernels[k];
  if (!scan.is_scan() || !nest.reduces_columns()) return false;
  IndexRanges ranges(module, {}, &nest.uniforms);
  const std::optional<Halo> end = ranges.of(scan.forward ? scan.ub : scan.lb);
  if (!end || end->size() > 0) return false;
  const Halo last = *end + (scan.forward ? Halo{-1, -1} : Halo());
  std::vector<Expr> roots;
  for (const Kernel& reader : nest.kernels) {
    roots.insert(roots.end(), reader.starts.begin(), reader.starts.end());
    for (const Kernel::Store& store : reader.stores) roots.push_back(store.value);
  }
  return std::ranges::all_of(topological_order(roots), [&](Expr e) {
    if (e->op != Op::Load) return true;
    const Buffer& buffer = *std::ranges::find(nest.buffers, e->ref, &Buffer::field);
    const std::vector<AxisId>& axes = module.fields[e->ref].axes;
    const size_t level = std::ranges::find(axes, scan.loops.back()) - axes.begin();
    return buffer.producer != k || (buffer.twin_of == kNone && ranges.of((*e)[level + 1]) == last);
  });
}

void lay_out_buffers(const Module& module, const Nest& nest, LoopSchedule& loop) {
  std::vector<bool> transposes(nest.kernels.size());
  std::vector<bool> is_read(nest.buffers.size());
  for (const Buffer& buffer : nest.buffers) {
    if (buffer.twin_of != kNone) transposes[buffer.producer] = true;
  }
  for (const Kernel& kernel : nest.kernels) {
    for (const auto& read : kernel.reads) is_read[read.first] = true;
  }
  // A buffer that is only transposed is dead right after its kernel, so all kernels put such
  // buffers into the same memory, which stays in cache.
  const auto is_short_lived = [&](int n) {
    return !is_read[n] && nest.buffers[n].kind == Buffer::Kind::Stage;
  };
  std::vector<int64_t> short_lived_bytes(nest.kernels.size());
  int64_t bytes = round_up(nest.words * int64_t{sizeof(int64_t)}, kCacheLine);
  for (int n = 0; n < std::ssize(nest.buffers); ++n) {
    const Buffer& buffer = nest.buffers[n];
    if (!buffer.is_scratch()) continue;
    KernelSchedule& producer = loop.kernels[buffer.producer];
    // A stage that is stored or unused follows no tile.
    if (producer.follows.size() != buffer.layout.order.size()) continue;
    // A kernel's code assumes that all of its buffers have the same strides.
    BufferSchedule shaped =
        shape_buffer(module, nest, loop, n, transposes[buffer.producer] ? 2 : 1);
    int64_t& end = is_short_lived(n) ? short_lived_bytes[buffer.producer] : bytes;
    shaped.offset = std::exchange(end, end + shaped.bytes);
    producer.buffers.push_back(std::move(shaped));
  }
  for (KernelSchedule& kernel : loop.kernels) {
    for (BufferSchedule& each : kernel.buffers)
      each.offset += is_short_lived(each.buffer) ? bytes : 0;
  }
  loop.worker_bytes = bytes + std::ranges::max(short_lived_bytes);
}

}  // namespace fencil
