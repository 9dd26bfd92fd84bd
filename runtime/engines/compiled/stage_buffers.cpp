#include "runtime/engines/compiled/stage_buffers.hpp"

#include "runtime/engines/compiled/transpose.hpp"

namespace fencil {
namespace {

/// Transposes the last two axes of `twin`, for each index of the axes from `axis` on. `own` and
/// `source` are the argument words of the twin and of the buffer that it copies.
void transpose_twin(const BufferSchedule& twin, const Box& box, const int64_t* own,
                    const int64_t* source, size_t axis, uint64_t to, uint64_t from) {
  const int d = twin.axes[axis].loop;
  if (axis + 2 < twin.axes.size()) {
    for (int64_t i = box.start[d]; i < box.stop[d]; ++i) {
      const uint64_t row = twin.axes[axis].rolls ? i & own[1] : i;
      transpose_twin(twin, box, own, source, axis + 1, to + row * own[2 + axis],
                     from + row * source[2 + axis]);
    }
    return;
  }
  const int other = twin.axes[axis + 1].loop;
  const int64_t column = box.start[d] & -kTransposeBlock;
  const int64_t row = box.start[other] & -kTransposeBlock;
  to += static_cast<uint64_t>(column) * own[2 + axis] +
        static_cast<uint64_t>(row) * twin.element_size;
  from += static_cast<uint64_t>(row) * source[2 + axis] +
          static_cast<uint64_t>(column) * twin.element_size;
  transpose({as_pointer(to), own[2 + axis]}, {as_pointer(from), source[2 + axis]},
            box.stop[other] - row, box.stop[d] - column, twin.element_size);
}

}  // namespace

void bind_buffers(const Nest& nest, const KernelSchedule& kernel, std::span<int64_t> arguments) {
  for (const BufferSchedule& each : kernel.buffers) {
    const std::span<int64_t> words = arguments.subspan(nest.buffers[each.buffer].word);
    // Without a ring, the mask keeps all bits of an index.
    words[1] = each.ring_rows - 1;
    std::ranges::transform(each.axes, words.begin() + 2, &BufferSchedule::Axis::stride);
  }
}

void place_buffers(const Nest& nest, const KernelSchedule& kernel, const Box& box,
                   std::byte* memory) {
  for (const BufferSchedule& each : kernel.buffers) {
    auto origin = reinterpret_cast<uintptr_t>(memory + each.offset);
    for (const BufferSchedule::Axis& axis : each.axes) {
      if (axis.rolls && each.ring_rows > 0) continue;
      // Rows that drift end at the start of the buffer.
      const int64_t start = axis.stride < 0 ? box.stop[axis.loop] - 1 : box.start[axis.loop];
      origin -=
          static_cast<uint64_t>(axis.is_aligned ? start & -kVectorAlignment : start) * axis.stride;
    }
    reinterpret_cast<int64_t*>(memory)[nest.buffers[each.buffer].word] =
        static_cast<int64_t>(origin);
  }
}

void transpose_buffers(const Nest& nest, const KernelSchedule& kernel, const Box& box,
                       std::byte* memory) {
  const auto* arguments = reinterpret_cast<const int64_t*>(memory);
  for (const BufferSchedule& each : kernel.buffers) {
    const Buffer& buffer = nest.buffers[each.buffer];
    if (buffer.twin_of == kNone || box.empty()) continue;
    const int64_t* own = arguments + buffer.word;
    const int64_t* source = arguments + nest.buffers[buffer.twin_of].word;
    transpose_twin(each, box, own, source, 0, own[0], source[0]);
  }
}

}  // namespace fencil
