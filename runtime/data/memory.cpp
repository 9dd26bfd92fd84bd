#include "runtime/data/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "frontend/support/error.hpp"
#include "jit/plan/plan.hpp"
#include "runtime/io/memory_limit.hpp"

namespace fencil {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
/// Large allocations start at different offsets in their page, or the same element of each would
/// share a cache set. The offsets are several rows apart, because a CPU may make a load of the next
/// row wait for a store to another field that has the same offset in its huge page.
constexpr int64_t kStagger = 209 * kCacheLine;
constexpr int64_t kStaggers = 31;

[[noreturn]] void refuse(int64_t bytes, const std::string& what) {
  throw MemoryError(
      diagnose(fmt::format("there is not enough memory for {} of {} bytes", what, bytes)));
}

/// Returns null if the system refuses the mapping.
std::shared_ptr<std::byte> map_zeros(int64_t bytes, int access, int flags, int advice,
                                     std::shared_ptr<void> claim) {
  static std::atomic<int64_t> made = 0;
  const int64_t offset = kSlackBytes + made++ % kStaggers * kStagger;
  const int64_t size = bytes + offset + kSlackBytes + kHugePage;
  void* block = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (block == MAP_FAILED) return nullptr;
  madvise(block, size, advice);
  const auto address = reinterpret_cast<intptr_t>(block);
  return {static_cast<std::byte*>(block) + (round_up(address, kHugePage) - address) + offset,
          [block, size, claim = std::move(claim)](std::byte*) { munmap(block, size); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate_zeros(int64_t bytes, const std::string& what) {
  if (bytes < kHugePage) {
    const int64_t size = round_up(bytes, kCacheLine) + 2 * kSlackBytes;
    void* block = std::aligned_alloc(kCacheLine, size);
    if (!block) refuse(bytes, what);
    return {static_cast<std::byte*>(std::memset(block, 0, size)) + kSlackBytes,
            [block](std::byte*) { std::free(block); }};
  }
  std::shared_ptr<std::byte> memory =
      map_zeros(bytes, PROT_READ | PROT_WRITE, 0, MADV_HUGEPAGE, claim_memory(bytes, what));
  if (!memory) refuse(bytes, what);
  return memory;
}

std::shared_ptr<std::byte> reserve_zeros(int64_t bytes, int64_t expected, int64_t first,
                                         int64_t dense, int64_t& pieces, const std::string& what) {
  // Each piece takes a few of the 65,530 mappings that Linux allows a process.
  constexpr int64_t kMostPieces = 4096;
  static std::atomic<int64_t> all_pieces = 0;
  std::shared_ptr<void> claim = claim_memory(expected, "this rank's slice of " + what);
  if (all_pieces + pieces > kMostPieces) pieces = 0;
  all_pieces += pieces;
  claim = {nullptr, [claim, count = pieces](void* /*none*/) { all_pieces -= count; }};
  std::shared_ptr<std::byte> memory =
      map_zeros(bytes, pieces > 0 ? PROT_READ : PROT_READ | PROT_WRITE, MAP_NORESERVE,
                MADV_NOHUGEPAGE, std::move(claim));
  if (!memory) {
    fail(
        "there is not enough address space for {} of {} bytes\nnote: a rank reserves addresses for "
        "all of a distributed Cartesian field, so it may need `ulimit -v unlimited`",
        what, bytes);
  }
  const auto address = reinterpret_cast<intptr_t>(memory.get() + first);
  const int64_t skipped = round_up(address, kHugePage) - address;
  if (const int64_t length = (dense - skipped) / kHugePage * kHugePage; length > 0)
    madvise(memory.get() + first + skipped, length, MADV_HUGEPAGE);
  return memory;
}

void make_writable(std::byte* first, int64_t bytes) {
  const int64_t before =
      kSlackBytes + (reinterpret_cast<intptr_t>(first) - kSlackBytes) % sysconf(_SC_PAGESIZE);
  if (mprotect(first - before, before + bytes + kSlackBytes, PROT_READ | PROT_WRITE) != 0)
    refuse(bytes, "a part of a field");
}

int64_t resident_bytes(const std::byte* first, int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t before = reinterpret_cast<intptr_t>(first) % page;
  std::vector<unsigned char> present(kHugePage / page * 64);
  int64_t pages = 0;
  for (int64_t at = -before; at < bytes; at += page * std::ssize(present)) {
    const int64_t count = std::min((bytes - at + page - 1) / page, std::ssize(present));
    if (mincore(const_cast<std::byte*>(first) + at, count * page, present.data()) != 0) break;
    pages += std::count_if(present.begin(), present.begin() + count,
                           [](unsigned char state) { return (state & 1) != 0; });
  }
  return pages * page;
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
