#include "runtime/run/transfer.hpp"

#include <algorithm>
#include <cstring>

namespace fencil {
namespace {

struct Stretch {
  int64_t count = 1;
  /// In bytes.
  int64_t stride = 0;
};

/// `loops` go from the outermost to the innermost.
template <size_t kSize>
void move_values(Transfer::Kind kind, std::span<const Stretch> loops, std::byte* to,
                 std::byte* from) {
  const auto [count, stride] = loops[0];
  const auto move_bytes = [&](int64_t offset, size_t bytes) {
    if (kind == Transfer::Kind::Copy) {
      std::memcpy(to + offset, from + offset, bytes);
    } else {
      std::swap_ranges(to + offset, to + offset + bytes, from + offset);
    }
  };
  if (loops.size() > 1) {
    for (int64_t n = 0; n < count; ++n)
      move_values<kSize>(kind, loops.subspan(1), to + n * stride, from + n * stride);
  } else if (stride == kSize) {
    move_bytes(0, count * kSize);
  } else {
    for (int64_t n = 0; n < count; ++n) move_bytes(n * stride, kSize);
  }
}

}  // namespace

void Transfer::run(const Box& part) const {
  if (part.empty()) return;
  std::array<Stretch, kMaxRank> loops;
  size_t count = 0;
  int64_t offset = 0;
  for (int d = 0; d < part.rank; ++d) {
    offset += shape->dimensions[d].offset(part.start[d]);
    if (part.extent(d) > 1) loops[count++] = {part.extent(d), shape->dimensions[d].stride};
  }
  const std::span used = std::span(loops).first(std::max<size_t>(count, 1));
  std::ranges::sort(used, std::greater(), [](Stretch loop) { return std::abs(loop.stride); });
  dispatch(shape->dtype,
           [&]<typename T>(T) { move_values<sizeof(T)>(kind, used, to + offset, from + offset); });
}

}  // namespace fencil
