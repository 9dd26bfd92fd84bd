#include "runtime/mesh/lattice/slot_census.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <unordered_map>

namespace fencil::lattice {
namespace {

using Positions = std::unordered_map<int32_t, LatticeMove>;
using Counts = std::vector<std::pair<uint64_t, int64_t>>;

struct BaseTable {
  const char* name;
  Location from;
  Location to;
};

constexpr std::array<BaseTable, 6> kBaseTables = {{{"C2E", Location::Cell, Location::Edge},
                                                   {"C2V", Location::Cell, Location::Vertex},
                                                   {"E2C", Location::Edge, Location::Cell},
                                                   {"E2V", Location::Edge, Location::Vertex},
                                                   {"V2C", Location::Vertex, Location::Cell},
                                                   {"V2E", Location::Vertex, Location::Edge}}};

uint64_t mix(uint64_t hash, int value) {
  return (hash ^ static_cast<uint32_t>(value)) * 0x100000001b3U;
}

std::optional<uint64_t> hash_order(size_t table, const LatticeMove& at,
                                   std::span<const int32_t> neighbors, const Positions& targets) {
  uint64_t hash = mix(mix(0xcbf29ce484222325U, static_cast<int>(table)), at.color);
  for (const int32_t neighbor : neighbors) {
    if (neighbor < 0) continue;
    const auto found = targets.find(neighbor);
    if (found == targets.end()) return std::nullopt;
    const LatticeMove& there = found->second;
    hash = mix(mix(mix(hash, there.di - at.di), there.dj - at.dj), there.color);
  }
  return hash;
}

/// Sums the neighboring entries of a sorted list that have one hash.
Counts merge_equal(const Counts& sorted) {
  Counts merged;
  for (const auto& [hash, count] : sorted) {
    if (merged.empty() || merged.back().first != hash) merged.emplace_back(hash, 0);
    merged.back().second += count;
  }
  return merged;
}

}  // namespace

void SlotCensus::add(const SlotCensus& other) {
  Counts both(counts.size() + other.counts.size());
  std::merge(counts.begin(), counts.end(), other.counts.begin(), other.counts.end(), both.begin());
  counts = merge_equal(both);
}

int64_t SlotCensus::agreement(const SlotCensus& other) const {
  int64_t pairs = 0;
  auto theirs = other.counts.begin();
  for (const auto& [hash, count] : counts) {
    while (theirs != other.counts.end() && theirs->first < hash) ++theirs;
    if (theirs != other.counts.end() && theirs->first == hash) pairs += count * theirs->second;
  }
  return pairs;
}

SlotCensus take_slot_census(const Mesh& mesh, const Surface& surface, const Tiling& tiling,
                            const std::vector<Pose>& poses) {
  std::array<Positions, 3> positions;
  const auto record = [&](Location location, int32_t element, const LatticeMove& at) {
    positions[index_of(location)].try_emplace(element, at);
  };
  for (const Pose& pose : poses) for_each_element(surface, tiling, pose, record);

  Counts orders;
  for (size_t index = 0; index < kBaseTables.size(); ++index) {
    const BaseTable& base = kBaseTables[index];
    const Table& table = *mesh.implied_table(base.name);
    for (const auto& [element, at] : positions[index_of(base.from)]) {
      if (const auto hash =
              hash_order(index, at, table.row(element), positions[index_of(base.to)])) {
        orders.emplace_back(*hash, 1);
      }
    }
  }
  std::sort(orders.begin(), orders.end());
  return {merge_equal(orders)};
}

}  // namespace fencil::lattice
