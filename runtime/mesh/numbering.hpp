// The map between a location's element numbers, as in the file, and positions in storage.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace fencil {

/// The position of each element, by number, or -1 for an element that is not stored. Its memory
/// follows the elements that are stored, and not the size of the mesh.
class PositionMap {
 public:
  PositionMap() = default;
  explicit PositionMap(std::vector<int32_t> of_all);
  /// The inverse of `numbers`, which are below `count`, or -1 in a hole. Of a number that occurs
  /// twice, the later position counts.
  PositionMap(std::span<const int32_t> numbers, int64_t count);

  int32_t operator[](int64_t number) const {
    if (is_dense()) return stored_[number];
    const Page& page = pages_[place_of(static_cast<int32_t>(number >> kPageBits))];
    return (page.present & bit_of(number)) == 0 ? -1 : stored_[page.index_of(number)];
  }

  int64_t count() const { return count_; }
  /// Whether this is a plain array with an entry for each element, which dense() then returns.
  bool is_dense() const { return pages_.empty(); }
  const std::vector<int32_t>& dense() const { return stored_; }

 private:
  static constexpr int kPageBits = 6;
  static uint64_t bit_of(int64_t number) { return uint64_t{1} << (number & 63); }

  /// 64 consecutive numbers. The positions of those that are present follow each other.
  struct Page {
    uint64_t present = 0;
    int32_t key = 0;
    int32_t first = 0;

    int64_t index_of(int64_t number) const {
      return first + std::popcount(present & (bit_of(number) - 1));
    }
  };

  /// Where the page with this key is, or else an unused place.
  size_t place_of(int32_t key) const {
    const size_t last = pages_.size() - 1;
    size_t place = key * 0x9E3779B97F4A7C15ULL >> 32 & last;
    while (pages_[place].present != 0 && pages_[place].key != key) place = (place + 1) & last;
    return place;
  }

  int64_t count_ = 0;
  /// A hash table whose size is a power of two.
  std::vector<Page> pages_;
  std::vector<int32_t> stored_;
};

struct Numbering {
  PositionMap position;
  /// The number of the element at each position, or -1 in a hole.
  std::vector<int32_t> number;

  /// Of a location with `count` elements, of which those in `number` are stored.
  static Numbering of(std::vector<int32_t> number, int64_t count) {
    PositionMap position(number, count);
    return {std::move(position), std::move(number)};
  }

  int64_t count() const { return position.count(); }
  int64_t storage_size() const { return static_cast<int64_t>(number.size()); }
  /// Returns a number that has two positions, or -1 if there is none.
  int32_t repeated_number() const;
};

}  // namespace fencil
