// Hashing of composite keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace fencil {

constexpr uint64_t mix(uint64_t seed, uint64_t word) {
  seed = (seed ^ word) * 0x9E3779B97F4A7C15ULL;
  return seed ^ (seed >> 32);
}

inline uint64_t mix_bytes(uint64_t seed, std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return mix(seed, std::hash<std::string_view>()(text));
}

struct WordsHash {
  size_t operator()(const std::vector<int64_t>& words) const {
    uint64_t seed = words.size();
    for (const int64_t word : words) seed = mix(seed, static_cast<uint64_t>(word));
    return seed;
  }
};

}  // namespace fencil
