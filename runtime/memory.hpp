// Memory for fields and tile buffers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace fencil {

inline constexpr int64_t kCacheLine = 64;

constexpr int64_t round_up(int64_t n, int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

/// Aligned to a cache line, with kSlackBytes on either side that kernels may read; on huge pages if
/// it is large. Throws Error, naming `what`, if there is not that much.
std::shared_ptr<std::byte> allocate_zeros(int64_t bytes, const std::string& what);

/// Zeros that take memory only on the pages that are written. `expected` bytes will be, among them
/// `dense` bytes from `first` on, which get huge pages.
std::shared_ptr<std::byte> reserve_zeros(int64_t bytes, int64_t expected, int64_t first,
                                         int64_t dense, const std::string& what);

/// The bytes of the pages of a range that are in memory.
int64_t resident_bytes(const std::byte* first, int64_t bytes);

struct CacheSizes {
  /// What a tile may keep: half of a core's second-level cache.
  int64_t tile = 0;
  /// The part of the last-level cache that a core can count on.
  int64_t shared = 0;

  /// This machine's; or, if `tile_bytes` is not 0, that and a shared cache in the usual proportion.
  static CacheSizes of(int64_t tile_bytes);
};

}  // namespace fencil
