#include "runtime/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
/// Large blocks start at different offsets in their page, or the same element of each would share a
/// cache set.
constexpr int64_t kStagger = 17 * kCacheLine;
constexpr int64_t kStaggers = 61;

}  // namespace

std::shared_ptr<std::byte> allocate_zeros(int64_t bytes, const std::string& what) {
  const auto refuse = [&] { fail("there is not enough memory for {} of {} bytes", what, bytes); };
  if (bytes < kHugePage) {
    const int64_t size = round_up(bytes + 1, kCacheLine);
    void* block = std::aligned_alloc(kCacheLine, size);
    if (!block) refuse();
    return {static_cast<std::byte*>(std::memset(block, 0, size)), std::free};
  }
  require_memory(bytes, what);
  static std::atomic<int64_t> made = 0;
  const int64_t offset = made++ % kStaggers * kStagger;
  const int64_t size = bytes + offset + kHugePage;
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) refuse();
  madvise(block, size, MADV_HUGEPAGE);
  const auto address = reinterpret_cast<intptr_t>(block);
  return {static_cast<std::byte*>(block) + (round_up(address, kHugePage) - address) + offset,
          [block, size](std::byte*) { munmap(block, size); }};
}

CacheSizes CacheSizes::of(int64_t tile_bytes) {
  // A large processor reports the sum over its chiplets, of which a core sees one.
  constexpr int64_t kLargestShared = int64_t{32} << 20;
  constexpr int64_t kUsualRatio = 64;
  if (tile_bytes > 0) return {tile_bytes, std::min(kUsualRatio * tile_bytes, kLargestShared)};
  const int64_t second = sysconf(_SC_LEVEL2_CACHE_SIZE);
  const int64_t third = sysconf(_SC_LEVEL3_CACHE_SIZE);
  const int64_t tile = second > 0 ? second / 2 : int64_t{256} << 10;
  return {tile, std::min(third > 0 ? third : kUsualRatio * tile, kLargestShared)};
}

}  // namespace fencil
