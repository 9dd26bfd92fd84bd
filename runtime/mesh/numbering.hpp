// The map between a location's element numbers, as in the file, and positions in storage.
#pragma once

#include <cstdint>
#include <vector>

namespace fencil {

struct Numbering {
  /// The storage position of each element, by number.
  std::vector<int32_t> position;
  /// The number of the element at each position, or -1 in a hole.
  std::vector<int32_t> number;

  int64_t count() const { return static_cast<int64_t>(position.size()); }
  int64_t storage_size() const { return static_cast<int64_t>(number.size()); }
};

}  // namespace fencil
