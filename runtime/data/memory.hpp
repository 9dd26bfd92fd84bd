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

/// Returns zeros that are aligned to a cache line, with kSlackBytes on either side that kernels may
/// read. A large allocation gets huge pages. Throws Error, naming `what`, if memory is short.
std::shared_ptr<std::byte> allocate_zeros(int64_t bytes, const std::string& what);

/// Returns zeros that take memory only on the pages that are written. The caller expects to write
/// `expected` bytes. Of those, the `dense` bytes from offset `first` on get huge pages.
///
/// A system may count all writable pages as used. So if `pieces` is not 0, the memory starts out
/// read-only, and the caller will make about so many separate pieces of it writable. It is set to 0
/// if the process has too many pieces already.
std::shared_ptr<std::byte> reserve_zeros(int64_t bytes, int64_t expected, int64_t first,
                                         int64_t dense, int64_t& pieces, const std::string& what);
/// Makes a piece of such memory writable, with the slack around it. Throws MemoryError.
void make_writable(std::byte* first, int64_t bytes);

/// How many bytes of the pages under an address range are in physical memory.
int64_t resident_bytes(const std::byte* first, int64_t bytes);

struct CacheSizes {
  /// What a tile may keep: half of a core's second-level cache.
  int64_t tile = 0;
  /// The part of the last-level cache that a core can count on.
  int64_t shared = 0;

  /// Returns this machine's sizes if `tile_bytes` is 0. Otherwise a tile gets `tile_bytes`, and the
  /// shared cache is in the usual proportion to it.
  static CacheSizes of(int64_t tile_bytes);
};

}  // namespace fencil
