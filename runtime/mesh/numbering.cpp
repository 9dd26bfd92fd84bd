#include "runtime/mesh/numbering.hpp"

#include <algorithm>
#include <utility>

namespace fencil {

PositionMap::PositionMap(std::vector<int32_t> of_all)
    : count_(std::ssize(of_all)), stored_(std::move(of_all)) {}

PositionMap::PositionMap(std::span<const int32_t> numbers, int64_t count) : count_(count) {
  const int64_t present = std::ssize(numbers) - std::ranges::count(numbers, -1);
  // A plain array is faster, and takes at most twice the memory if half of it is used.
  if (2 * present >= count) {
    stored_.assign(count, -1);
  } else {
    pages_.resize(2);
    size_t used = 0;
    for (const int32_t number : numbers) {
      if (number < 0) continue;
      Page& page = pages_[place_of(number >> kPageBits)];
      used += page.present == 0 ? 1 : 0;
      page = {page.present | bit_of(number), number >> kPageBits};
      if (2 * used <= pages_.size()) continue;
      for (const Page& old : std::exchange(pages_, std::vector<Page>(2 * pages_.size()))) {
        if (old.present != 0) pages_[place_of(old.key)] = old;
      }
    }
    for (int32_t next = 0; Page & page : pages_)
      page.first = std::exchange(next, next + std::popcount(page.present));
    stored_.resize(present);
  }
  for (int32_t position = 0; position < std::ssize(numbers); ++position) {
    if (const int32_t number = numbers[position]; number >= 0) {
      stored_[is_dense() ? number : pages_[place_of(number >> kPageBits)].index_of(number)] =
          position;
    }
  }
}

int32_t Numbering::repeated_number() const {
  for (int32_t at = 0; at < storage_size(); ++at) {
    if (number[at] >= 0 && position[number[at]] != at) return number[at];
  }
  return -1;
}

}  // namespace fencil
