#include "runtime/data/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "frontend/support/descriptor.hpp"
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

int64_t mapped_size(int64_t bytes) {
  return bytes + 2 * kSlackBytes + kStaggers * kStagger + kHugePage;
}

/// Maps `file`, or private memory if that is -1. Returns null if the system refuses the mapping.
std::shared_ptr<std::byte> map_zeros(int64_t bytes, int access, int file, int advice,
                                     std::shared_ptr<void> claim) {
  static std::atomic<int64_t> made = 0;
  const int64_t offset = kSlackBytes + made++ % kStaggers * kStagger;
  const int64_t size = mapped_size(bytes);
  void* block =
      mmap(nullptr, size, access, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (block == MAP_FAILED) return nullptr;
  madvise(block, size, advice);
  const auto address = reinterpret_cast<intptr_t>(block);
  return {static_cast<std::byte*>(block) + (round_up(address, kHugePage) - address) + offset,
          [block, size, claim = std::move(claim)](std::byte*) { munmap(block, size); }};
}

std::shared_ptr<std::byte> map_sparse_file(int64_t bytes, std::shared_ptr<void> claim) {
  // A file that outgrows this limit would end the process by a signal.
  rlimit longest{};
  getrlimit(RLIMIT_FSIZE, &longest);
  if (std::cmp_greater(mapped_size(bytes), longest.rlim_cur)) return nullptr;
  const Descriptor file(memfd_create("fencil field", MFD_CLOEXEC));
  if (ftruncate(file.number(), mapped_size(bytes)) != 0) return nullptr;
  // A core dump would fill the holes.
  return map_zeros(bytes, PROT_READ | PROT_WRITE, file.number(), MADV_DONTDUMP, std::move(claim));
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
      map_zeros(bytes, PROT_READ | PROT_WRITE, -1, MADV_HUGEPAGE, claim_memory(bytes, what));
  if (!memory) refuse(bytes, what);
  return memory;
}

std::shared_ptr<std::byte> reserve(int64_t bytes, int64_t expected, Pieces pieces,
                                   const std::string& what) {
  std::shared_ptr<void> claim = claim_memory(expected, "this rank's slice of " + what);
  std::shared_ptr<std::byte> memory =
      pieces == Pieces::Many ? map_sparse_file(bytes, std::move(claim))
                             : map_zeros(bytes, PROT_READ, -1, MADV_NOHUGEPAGE, std::move(claim));
  if (!memory) {
    fail(
        "there is not enough address space for {} of {} bytes\nnote: a rank reserves addresses for "
        "all of a distributed Cartesian field, so it may need `ulimit -v unlimited`{}",
        what, bytes, pieces == Pieces::Many ? " and `ulimit -f unlimited`" : "");
  }
  return memory;
}

void commit(std::byte* first, int64_t bytes, Pieces pieces) {
  const int64_t before =
      kSlackBytes + (reinterpret_cast<intptr_t>(first) - kSlackBytes) % sysconf(_SC_PAGESIZE);
  const int64_t size = before + bytes + kSlackBytes;
  // Linux before 5.14 does not know the advice, and then takes each page as it is touched.
  const bool has_memory =
      pieces == Pieces::Many
          ? madvise(first - before, size, MADV_POPULATE_WRITE) == 0 || errno == EINVAL
          : mprotect(first - before, size, PROT_READ | PROT_WRITE) == 0;
  if (!has_memory) refuse(bytes, "a part of a field");
}

void prefer_huge_pages(std::byte* first, int64_t bytes) {
  const auto address = reinterpret_cast<intptr_t>(first);
  const int64_t skipped = round_up(address, kHugePage) - address;
  if (const int64_t length = (bytes - skipped) / kHugePage * kHugePage; length > 0)
    madvise(first + skipped, length, MADV_HUGEPAGE);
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
