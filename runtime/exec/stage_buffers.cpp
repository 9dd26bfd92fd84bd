#include "runtime/exec/stage_buffers.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/exec/transpose.hpp"
#include "runtime/memory.hpp"

namespace fencil {

StageBuffers::StageBuffers(const Module& module, const Nest& nest,
                           std::span<const std::vector<int64_t>> capacities,
                           std::span<int64_t> arguments)
    : nest_(&nest),
      entries_(nest.kernels.size()),
      bytes_(round_up(nest.words * int64_t{sizeof(int64_t)}, kCacheLine)) {
  std::vector<bool> transposes(nest.kernels.size());
  std::vector<bool> lasts(nest.buffers.size());
  for (const Buffer& buffer : nest.buffers) {
    if (buffer.twin_of != kNone) transposes[buffer.producer] = true;
  }
  for (const Kernel& kernel : nest.kernels) {
    for (const auto& read : kernel.reads) lasts[read.first] = true;
  }
  // A buffer that is only transposed is done with at once, so all kernels use the same, warm,
  // memory for those.
  std::vector<int64_t> fleeting(nest.kernels.size());
  for (int n = 0; n < std::ssize(nest.buffers); ++n) {
    const Buffer& buffer = nest.buffers[n];
    if (!buffer.is_scratch() || capacities[buffer.producer].size() != buffer.layout.order.size())
      continue;
    const std::vector<AxisId>& loops = nest.kernels[buffer.producer].loops;
    const std::vector<AxisId>& axes = buffer.layout.order;
    Entry entry{&buffer, size_of(module.fields[buffer.field].dtype), 0,
                std::vector<int>(axes.size())};
    // Kernels count on the buffers of one of them having the same strides.
    if (transposes[buffer.producer]) entry.aligned = 2;
    int64_t size = entry.element_size;
    for (size_t a = axes.size(); a-- > 0;) {
      entry.loops[a] = static_cast<int>(std::ranges::find(loops, axes[a]) - loops.begin());
      int64_t extent = capacities[buffer.producer][entry.loops[a]];
      if (axes[a] == nest.rolled) {
        extent = static_cast<int64_t>(std::bit_ceil<uint64_t>(extent));
        arguments[buffer.word + 1] = extent - 1;
      } else if (a + entry.aligned >= axes.size()) {
        extent = round_up(extent, kTransposeBlock);
      }
      arguments[buffer.word + 2 + a] = size;
      if (extent >= INT32_MAX || __builtin_mul_overflow(size, extent, &size) ||
          size > (int64_t{1} << 48)) {
        fail("an intermediate is too large for any memory");
      }
      if (a + 1 == axes.size()) size = round_up(size, kCacheLine);
    }
    entry.fleeting = !lasts[n] && buffer.kind == Buffer::Kind::Stage;
    int64_t& end = entry.fleeting ? fleeting[buffer.producer] : bytes_;
    entry.offset = std::exchange(end, end + round_up(size, kCacheLine));
    entries_[buffer.producer].push_back(std::move(entry));
  }
  for (std::vector<Entry>& entries : entries_) {
    for (Entry& entry : entries) entry.offset += entry.fleeting ? bytes_ : 0;
  }
  bytes_ += std::ranges::max(fleeting);
}

void StageBuffers::place(size_t kernel, const Box& box, std::byte* memory) const {
  for (const Entry& entry : entries_[kernel]) {
    int64_t* words = reinterpret_cast<int64_t*>(memory) + entry.buffer->word;
    auto origin = reinterpret_cast<uintptr_t>(memory + entry.offset);
    for (size_t a = 0; a < entry.loops.size(); ++a) {
      if (entry.buffer->layout.order[a] == nest_->rolled) continue;
      const int64_t start = box.start[entry.loops[a]];
      origin -= static_cast<uint64_t>(a + entry.aligned >= entry.loops.size() ? start & -kAlignment
                                                                              : start) *
                words[2 + a];
    }
    words[0] = static_cast<int64_t>(origin);
  }
}

void StageBuffers::transpose(size_t kernel, const Box& box, std::byte* memory) const {
  const auto* arguments = reinterpret_cast<const int64_t*>(memory);
  for (const Entry& entry : entries_[kernel]) {
    if (entry.buffer->twin_of == kNone || box.empty()) continue;
    transpose(entry, box, arguments, 0, arguments[entry.buffer->word],
              arguments[nest_->buffers[entry.buffer->twin_of].word]);
  }
}

void StageBuffers::transpose(const Entry& twin, const Box& box, const int64_t* arguments,
                             size_t axis, uint64_t to, uint64_t from) const {
  const int64_t* own = arguments + twin.buffer->word;
  const int64_t* source = arguments + nest_->buffers[twin.buffer->twin_of].word;
  const int d = twin.loops[axis];
  if (axis + 2 < twin.loops.size()) {
    const bool rolls = twin.buffer->layout.order[axis] == nest_->rolled;
    for (int64_t i = box.start[d]; i < box.stop[d]; ++i) {
      const uint64_t row = rolls ? i & own[1] : i;
      transpose(twin, box, arguments, axis + 1, to + row * own[2 + axis],
                from + row * source[2 + axis]);
    }
    return;
  }
  const int other = twin.loops[axis + 1];
  const int64_t column = box.start[d] & -kTransposeBlock;
  const int64_t row = box.start[other] & -kTransposeBlock;
  to += static_cast<uint64_t>(column) * own[2 + axis] +
        static_cast<uint64_t>(row) * twin.element_size;
  from += static_cast<uint64_t>(row) * source[2 + axis] +
          static_cast<uint64_t>(column) * twin.element_size;
  fencil::transpose({as_pointer(to), own[2 + axis]}, {as_pointer(from), source[2 + axis]},
                    box.stop[other] - row, box.stop[d] - column, twin.element_size);
}

}  // namespace fencil
