#include "tests/support/fences.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "jit/plan/plan.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/mesh/table.hpp"

namespace fencil::test {
namespace {

constexpr auto kAllBits = std::byte{0xFF};
/// Wider than a row, so that a read of the wrong row does not jump over it.
constexpr int64_t kFenceBytes = 1 << 20;

/// Half keep their order. The rest have any, with gaps, and with axes that run backward. A
/// location may be stored in blocks. Some of the first half have padded rows.
void choose_strides(Field& field, std::mt19937_64& random) {
  std::vector<int> order = field.order();
  const bool is_plain = random() % 2 == 0;
  for (size_t n = order.size(); n > 1 && !is_plain; --n)
    std::swap(order[n - 1], order[random() % n]);
  int64_t stride = size_of(field.dtype) * (!is_plain && random() % 4 == 0 ? 2 : 1);
  Dimension* blocked = nullptr;
  for (auto d = order.rbegin(); d != order.rend(); ++d) {
    Dimension& dimension = field.dimensions[*d];
    dimension.is_padded = is_plain && d == order.rbegin() && !location_named(dimension.axis) &&
                          std::mt19937_64(random)() % 2 == 0;
    dimension.stride = !is_plain && random() % 4 == 0 ? -stride : stride;
    if (location_named(dimension.axis) && dimension.stride > 0 && random() % 2 == 0) {
      const int64_t block = std::array{4, 7, 8, 16, 40}[random() % 5];
      if (block < dimension.extent()) (blocked = &dimension)->block = block;
    }
    stride *= (dimension.block != 0 ? dimension.block : dimension.extent()) +
              (is_plain ? 0 : static_cast<int64_t>(random() % 3));
    if (dimension.is_padded) stride = round_up(stride, kCacheLine);
  }
  // A whole stride more leaves a gap after each block, even if the other axes have one index.
  if (blocked) blocked->block_stride = stride + blocked->stride;
}

}  // namespace

FencedField::FencedField(Field like, bool hosts, std::mt19937_64& random)
    : field_(std::move(like)) {
  if (hosts) choose_strides(field_, random);
  const Run addresses = field_.addresses();
  const int64_t before = reinterpret_cast<intptr_t>(field_.data) - addresses.start;
  const int64_t slack = hosts ? 0 : kSlackBytes;
  const bool is_aligned = !hosts || std::ranges::any_of(field_.dimensions, &Dimension::is_padded);
  const int64_t bytes =
      round_up(addresses.stop - addresses.start, is_aligned ? kCacheLine : 1) + 2 * slack;
  const int64_t usable = round_up(bytes, sysconf(_SC_PAGESIZE));
  const int64_t all = usable + 2 * kFenceBytes;
  void* block = mmap(nullptr, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(block), [all](std::byte* first) { munmap(first, all); }};
  usable_ = {pages_.get() + kFenceBytes, static_cast<size_t>(usable)};
  mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE);
  std::ranges::fill(usable_, kAllBits);
  field_.data = usable_.data() + (random() % 2 == 0 ? 0 : usable - bytes) + slack + before;
  field_.owner = hosts ? nullptr : pages_;
}

bool FencedField::check_padding() const {
  Field writable = field_;
  for (Dimension& d : writable.dimensions) {
    if (d.is_padded && !location_named(d.axis))
      d.hi = d.lo + round_up(d.extent(), kCacheLine / size_of(field_.dtype));
  }
  Array filler = Array::zeros(writable.dtype, writable.counts());
  std::ranges::fill(filler.bytes, kAllBits);
  writable.assign(filler);
  return std::ranges::all_of(usable_, [](std::byte each) { return each == kAllBits; });
}

}  // namespace fencil::test
