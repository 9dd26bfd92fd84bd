#include "runtime/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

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

int64_t private_cache_bytes() {
  const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? reported : int64_t{512} << 10;
}

}  // namespace fencil
