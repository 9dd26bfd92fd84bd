// The same surface as another program might have written it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/mesh/mesh.hpp"

namespace fencil::test {

/// Renumbers all elements, rotates each cell and reverses the winding of some, flips E2V and E2C
/// independently, and puts the rows of V2E and V2C, missing neighbors included, in any order.
inline std::shared_ptr<const Mesh> scramble(const Mesh& mesh, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::map<char, std::vector<int32_t>> numbers;
  for (const Location location : kLocations) {
    std::vector<int32_t>& renumbered = numbers[name_of(location).front()];
    renumbered.resize(mesh.count(location));
    std::iota(renumbered.begin(), renumbered.end(), 0);
    std::shuffle(renumbered.begin(), renumbered.end(), random);
  }

  std::map<std::string, Table> tables;
  for (const std::string name : {"C2V", "C2E", "E2V", "E2C", "V2E", "V2C"}) {
    const Table& original = mesh.table(name);
    const std::vector<int32_t>& sources = numbers[name.front()];
    const std::vector<int32_t>& targets = numbers[name.back()];
    Table& table = tables[name] = original;
    for (int64_t element = 0; element < original.rows(); ++element) {
      const std::span<int32_t> row = table.row(sources[element]);
      std::ranges::transform(original.row(element), row.begin(), [&](int32_t neighbor) {
        return neighbor < 0 ? neighbor : targets[neighbor];
      });
      if (name.front() != 'C') std::shuffle(row.begin(), row.end(), random);
    }
  }

  Table& corners = tables["C2V"];
  Table& sides = tables["C2E"];
  for (int64_t cell = 0; cell < corners.rows(); ++cell) {
    const uint64_t turn = random();
    const bool reverse = random() % 2 == 0;
    for (const std::span<int32_t> row : {corners.row(cell), sides.row(cell)}) {
      const auto end = std::find(row.begin(), row.end(), Table::kMissing);
      if (end == row.begin()) continue;
      std::rotate(row.begin(), row.begin() + static_cast<int>(turn % (end - row.begin())), end);
      // Corner 0 stays first, so that side k still joins corner k to the next.
      if (reverse)
        std::reverse(row.begin() + (row.data() == corners.row(cell).data() ? 1 : 0), end);
    }
  }
  return Mesh::from_tables(std::move(tables));
}

}  // namespace fencil::test
