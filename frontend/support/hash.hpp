// Hashing of composite keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fencil {

constexpr uint64_t mix(uint64_t seed, uint64_t word) {
  seed = (seed ^ word) * 0x9E3779B97F4A7C15ULL;
  return seed ^ (seed >> 32);
}

struct WordsHash {
  size_t operator()(const std::vector<int64_t>& words) const {
    uint64_t seed = words.size();
    for (const int64_t word : words) seed = mix(seed, static_cast<uint64_t>(word));
    return seed;
  }
};

}  // namespace fencil
