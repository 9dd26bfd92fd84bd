// Locations, and the neighbor tables between them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace fencil {

enum class Location : uint8_t { Cell, Edge, Vertex };

inline constexpr std::array kLocations = {Location::Cell, Location::Edge, Location::Vertex};

constexpr std::string_view name_of(Location location) {
  constexpr std::array<std::string_view, 3> names = {"Cell", "Edge", "Vertex"};
  return names[static_cast<size_t>(location)];
}

constexpr std::optional<Location> location_named(std::string_view name) {
  for (const Location location : kLocations) {
    if (name_of(location) == name) return location;
  }
  return std::nullopt;
}

/// `width` neighbors for each element, numbered from 0.
struct Table {
  static constexpr int32_t kMissing = -1;

  int width = 0;
  std::vector<int32_t> entries;
  /// How many rows at each end are placeholders for rows that the host does not have.
  int64_t absent_before = 0;
  int64_t absent_after = 0;

  int64_t rows() const { return width == 0 ? 0 : static_cast<int64_t>(entries.size()) / width; }
  std::span<const int32_t> row(int64_t element) const {
    return {entries.data() + element * width, static_cast<size_t>(width)};
  }
  std::span<int32_t> row(int64_t element) {
    return {entries.data() + element * width, static_cast<size_t>(width)};
  }
};

/// The rows of `table` at `elements`. That of a negative number has no neighbors.
inline Table rows_of(const Table& table, std::span<const int32_t> elements) {
  Table rows{table.width, std::vector<int32_t>(elements.size() * table.width, Table::kMissing)};
  for (size_t n = 0; n < elements.size(); ++n) {
    if (elements[n] >= 0) std::ranges::copy(table.row(elements[n]), rows.row(n).begin());
  }
  return rows;
}

/// The `count` numbers from `first` on.
inline std::vector<int32_t> numbers_from(int64_t first, int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<int32_t>(first));
  return numbers;
}

/// The locations from and to which a standard connectivity leads, as its name tells.
constexpr std::array<Location, 2> ends_of(std::string_view connectivity) {
  const auto location = [](char initial) {
    return initial == 'C' ? Location::Cell : initial == 'E' ? Location::Edge : Location::Vertex;
  };
  return {location(connectivity.front()), location(connectivity[connectivity.find_last_of("CEV")])};
}

}  // namespace fencil
