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
/// A gap between buffers whose like elements would otherwise share a cache set.
constexpr int64_t kStagger = 21 * kCacheLine;

/// The most indices along loop `d` of kernel `k` that a tile needs at once, unless it rolls there.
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
                            size_t aligned_axes, int64_t kept_rows) {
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
    int64_t extent = axis.rolls ? loop.tile.rows_per_step + kept_rows
                                : capacity_of(nest, loop, buffer.producer, axis.loop);
    // Short rows of terms lie end to end, so that they are added up as one run.
    const bool is_packed = buffer.kind == Buffer::Kind::Terms && extent * size < kShortTermRow;
    if (axis.loop + 1 == std::ssize(order) && a + 1 < order.size() &&
        keeps_last_level(module, nest, buffer.producer)) {
      axis.stride = 0;
      extent = 1;
    } else if (buffer.overwriting && a == 1) {
      // The columns of a row, and as many more as all rows of a tile drift.
      const auto [keeps_row, drift] = *buffer.overwriting;
      extent = keeps_row ? extent + drift * (loop.tile.extents[0] +
                                             loop.kernels[buffer.producer].follows[0].halo.size())
                         : 1;
      if (!keeps_row) axis.stride = 0;
    } else if (buffer.overwriting && a == 0) {
      axis.stride = -buffer.overwriting->drift * shaped.axes[1].stride;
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

/// Whether the scan that fills `own` may do so in the memory of `other`. It must go over the same
/// indices as the scan that has filled `other`, and read each element only where it writes its own.
bool may_overwrite(const Nest& nest, const LoopSchedule& loop, const BufferSchedule& own,
                   const BufferSchedule& other) {
  const Buffer& written = nest.buffers[own.buffer];
  const Buffer& read = nest.buffers[other.buffer];
  const auto shape_of = [&](const Buffer& buffer, const BufferSchedule& shaped) {
    const Kernel& kernel = nest.kernels[buffer.producer];
    return std::tie(kernel.loops, kernel.lb, kernel.ub, buffer.twin_of, buffer.layout.order,
                    loop.kernels[buffer.producer].follows, shaped.axes, shaped.ring_rows,
                    shaped.bytes);
  };
  const Kernel& scan = nest.kernels[written.producer];
  if (!scan.is_scan() || written.twin_of != kNone ||
      shape_of(written, own) != shape_of(read, other))
    return false;
  if (scan.location != kNone && scan.home != nest.kernels[read.producer].home) return false;
  std::vector<Expr> roots = scan.starts;
  std::ranges::transform(scan.stores, std::back_inserter(roots), &Kernel::Store::value);
  const Kernel::Store& store = *std::ranges::find(scan.stores, own.buffer, &Kernel::Store::buffer);
  return std::ranges::all_of(topological_order(roots), [&](Expr e) {
    return e->op != Op::Load || e->ref != read.field ||
           std::ranges::equal(std::span(e->operands).subspan(1), store.indices);
  });
}

/// Gives each buffer its offset, and returns the end of them all. A buffer takes the memory of one
/// that is no longer needed, since that is still in the cache.
int64_t assign_offsets(const Nest& nest, LoopSchedule& loop, std::span<const int64_t> kept_rows) {
  // For each buffer, the last kernel that reads it or transposes it.
  std::vector<int> last_use(nest.buffers.size());
  std::ranges::transform(nest.buffers, last_use.begin(), &Buffer::producer);
  for (int k = 0; k < std::ssize(nest.kernels); ++k) {
    for (const auto& read : nest.kernels[k].reads) last_use[read.first] = k;
  }
  struct Room {
    const BufferSchedule* holder = nullptr;
    int64_t bytes = 0;
  };
  // The rooms by the kernel after which they are free, and those that are free, the latest last.
  std::vector<std::vector<Room>> ending(nest.kernels.size());
  std::vector<Room> free;
  int64_t end = round_up(nest.words * int64_t{sizeof(int64_t)}, kCacheLine);
  for (int k = 0; k < std::ssize(nest.kernels); ++k) {
    for (BufferSchedule& own : loop.kernels[k].buffers) {
      const bool outlasts_step =
          loop.rolled != kNone && (own.ring_rows == 0 || kept_rows[own.buffer] > 0);
      const bool shares = nest.buffers[own.buffer].kind == Buffer::Kind::Stage && !outlasts_step;
      Room room{nullptr, own.bytes};
      const auto take = [&](std::vector<Room>& rooms, const auto& suits) {
        const auto found = std::find_if(rooms.rbegin(), rooms.rend(), suits);
        if (!shares || room.holder || found == rooms.rend()) return;
        room = *found;
        rooms.erase(std::next(found).base());
      };
      take(ending[k], [&](const Room& each) {
        return nest.buffers[each.holder->buffer].producer < k &&
               may_overwrite(nest, loop, own, *each.holder);
      });
      take(free, [&](const Room& each) { return each.bytes >= own.bytes; });
      const int64_t gap = own.bytes % kConflictStride == 0 ? kStagger : 0;
      own.offset = room.holder ? room.holder->offset : std::exchange(end, end + own.bytes + gap);
      if (shares) ending[last_use[own.buffer]].push_back({&own, room.bytes});
    }
    std::ranges::copy(ending[k], std::back_inserter(free));
  }
  return end;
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

std::vector<int64_t> rows_to_keep(const Nest& nest, std::span<const KernelSchedule> kernels) {
  std::vector<int64_t> kept(nest.buffers.size());
  // By the producing kernel, whose buffers share a shape, or else by the buffer.
  const auto owner_of = [&](int n) {
    const int producer = nest.buffers[n].producer;
    return std::pair(producer, producer == kNone ? n : kNone);
  };
  std::map<std::pair<int, int>, Halo> rows;
  for (size_t k = 0; k < kernels.size() && nest.rolled != kNone; ++k) {
    const int d = loop_index(nest.kernels[k], nest.rolled);
    if (d == kNone || kernels[k].follows.empty()) continue;
    const int64_t lead = kernels[k].follows[d].halo.most;
    for (const auto& [n, halos] : nest.kernels[k].reads) {
      if (!halos.contains(nest.rolled)) continue;
      const Halo read = halos.at(nest.rolled) + Halo{lead, lead};
      Halo& all = rows.try_emplace(owner_of(n), read).first->second;
      all = all | read;
    }
  }
  for (int n = 0; n < std::ssize(kept); ++n) {
    if (const auto found = rows.find(owner_of(n)); found != rows.end())
      kept[n] = found->second.size();
  }
  return kept;
}

void lay_out_buffers(const Module& module, const Nest& nest, LoopSchedule& loop) {
  const std::vector<int64_t> kept_rows = rows_to_keep(nest, loop.kernels);
  std::vector<bool> transposes(nest.kernels.size());
  for (const Buffer& buffer : nest.buffers) {
    if (buffer.twin_of != kNone) transposes[buffer.producer] = true;
  }
  for (int n = 0; n < std::ssize(nest.buffers); ++n) {
    const Buffer& buffer = nest.buffers[n];
    if (!buffer.is_scratch()) continue;
    KernelSchedule& producer = loop.kernels[buffer.producer];
    // A stage that is stored or unused follows no tile.
    if (producer.follows.size() != buffer.layout.order.size()) continue;
    // A kernel's code assumes that its buffers have the same strides if they are kept alike.
    producer.buffers.push_back(
        shape_buffer(module, nest, loop, n, transposes[buffer.producer] ? 2 : 1, kept_rows[n]));
  }
  loop.worker_bytes = assign_offsets(nest, loop, kept_rows);
}

}  // namespace fencil
