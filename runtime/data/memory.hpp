// Memory for fields and tile buffers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace fencil {

inline constexpr int64_t kCacheLine = 64;
/// Strides that are multiples of this put the rows that a stencil reads into the same cache sets.
inline constexpr int64_t kConflictStride = 4096;

constexpr int64_t round_up(int64_t n, int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

/// Returns zeros that are aligned to a cache line, with kSlackBytes on either side that kernels may
/// read. A large allocation gets huge pages. Throws Error, naming `what`, if memory is short.
std::shared_ptr<std::byte> allocate_zeros(int64_t bytes, const std::string& what);

/// At how many separate places a reservation gets memory.
enum class Pieces : uint8_t {
  /// Each piece takes some of the 65,530 mappings that Linux allows a process.
  Few,
  /// The addresses are those of a sparse file in memory, which is one mapping however many holes it
  /// has. It has no huge pages.
  Many
};

/// Returns addresses that the system does not count as memory. commit() makes zeros of a piece of
/// them, and only such pieces may be written. The caller expects to commit `expected` bytes.
std::shared_ptr<std::byte> reserve(int64_t bytes, int64_t expected, Pieces pieces,
                                   const std::string& what);
/// Gets memory for a piece of a reservation, and for the slack around it. What has been written
/// there stays. Throws MemoryError.
void commit(std::byte* first, int64_t bytes, Pieces pieces);
/// Asks for huge pages where they lie wholly within the range.
void prefer_huge_pages(std::byte* first, int64_t bytes);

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
