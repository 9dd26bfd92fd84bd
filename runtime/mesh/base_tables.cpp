#include "runtime/mesh/base_tables.hpp"

#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/check_tables.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

/// Of a base table. Its checks take time with the square of this.
constexpr int kMostSlots = 1024;

/// Finds an edge by its ends, in a list per lower end.
class EdgeIndex {
 public:
  explicit EdgeIndex(int64_t vertices) : first_(vertices, Table::kMissing) {}

  int32_t find(int32_t a, int32_t b) const {
    int32_t edge = first_[std::min(a, b)];
    while (edge >= 0 && links_[edge].higher_end != std::max(a, b)) edge = links_[edge].next;
    return edge;
  }

  /// Gives the edge the next number.
  int32_t add(int32_t a, int32_t b) {
    if (std::ssize(links_) == kMostElements) fail("a mesh has at most {} edges", kMostElements);
    const auto edge = static_cast<int32_t>(links_.size());
    links_.push_back({std::max(a, b), std::exchange(first_[std::min(a, b)], edge)});
    return edge;
  }

 private:
  struct Link {
    int32_t higher_end;
    int32_t next;
  };
  std::vector<int32_t> first_;
  std::vector<Link> links_;
};

/// Calls `visit(cell, slot, from, to)` for the side that starts at each corner.
template <typename Visit>
void for_each_side(const Table& c2v, Visit visit) {
  for (int64_t cell = 0, cells = c2v.rows(); cell < cells; ++cell) {
    const Row corners = c2v.row(cell);
    for (size_t slot = 0; slot < corners.size(); ++slot) {
      if (corners[slot] >= 0) visit(cell, slot, corners[slot], next_present(corners, slot));
    }
  }
}

/// Each row in ascending order.
Table inverse_of(const MeshParts& parts, const BaseConnectivity& connectivity, int least_width) {
  const Table& table = parts.tables.at(connectivity.name);
  const int64_t targets = *parts.counts[connectivity.target];
  std::vector<int32_t> filled(targets);
  for (const int32_t target : table.entries) {
    if (target < 0 || ++filled[target] <= kMostSlots) continue;
    fail("{}: {} has {} {} in more than {} rows, but an element has at most that many neighbors",
         parts.name, label_of(parts, connectivity.name), noun_of(connectivity.target), target,
         kMostSlots);
  }
  Table inverse = empty_table(targets, std::max(least_width, std::ranges::max(filled)));
  std::ranges::fill(filled, 0);
  for (int32_t source = 0, rows = table.rows(); source < rows; ++source) {
    for (const int32_t target : table.row(source)) {
      if (target >= 0) inverse.row(target)[filled[target]++] = source;
    }
  }
  return inverse;
}

/// Numbers the edges as the cells meet them. As in ICON, an edge runs against its first cell.
void number_edges(MeshParts& parts) {
  const Table& c2v = parts.tables.at("C2V");
  Table c2e = empty_table(c2v.rows(), c2v.width);
  Table e2v{.width = 2};
  EdgeIndex index(*parts.counts[Location::Vertex]);
  for_each_side(c2v, [&](int64_t cell, size_t slot, int32_t from, int32_t to) {
    int32_t edge = index.find(from, to);
    if (edge < 0) {
      edge = index.add(from, to);
      e2v.entries.insert(e2v.entries.end(), {to, from});
    }
    c2e.row(cell)[slot] = edge;
  });
  parts.counts[Location::Edge] = e2v.rows();
  parts.tables["C2E"] = std::move(c2e);
  parts.tables["E2V"] = std::move(e2v);
}

Table edges_of_cells(const MeshParts& parts) {
  const Table& c2v = parts.tables.at("C2V");
  const Table& e2v = parts.tables.at("E2V");
  EdgeIndex index(*parts.counts[Location::Vertex]);
  for (int64_t edge = 0, edges = e2v.rows(); edge < edges; ++edge) {
    const auto [a, b] = first_present<2>(e2v.row(edge));
    if (const int32_t twin = index.find(a, b); twin >= 0) {
      fail_at(parts, "E2V", edge, fmt::format("has the same vertices as edge {}", twin));
    }
    index.add(a, b);
  }
  Table c2e = empty_table(c2v.rows(), c2v.width);
  for_each_side(c2v, [&](int64_t cell, size_t slot, int32_t from, int32_t to) {
    c2e.row(cell)[slot] = index.find(from, to);
    if (c2e.row(cell)[slot] >= 0) return;
    fail_at(parts, "C2V", cell,
            fmt::format("has a side from vertex {} to {}, but {} has no such edge", from, to,
                        label_of(parts, "E2V")));
  });
  return c2e;
}

/// Takes the edge in a slot to start at the vertex in that slot, as in ICON and UGRID.
Table ends_of_edges(const MeshParts& parts) {
  const Table& c2e = parts.tables.at("C2E");
  Table e2v = empty_table(*parts.counts[Location::Edge], 2);
  for_each_side(parts.tables.at("C2V"), [&](int64_t cell, size_t slot, int32_t from, int32_t to) {
    const int32_t edge = std::cmp_less(slot, c2e.width) ? c2e.row(cell)[slot] : Table::kMissing;
    if (edge < 0 || e2v.row(edge)[0] >= 0) return;
    e2v.row(edge)[0] = to;
    e2v.row(edge)[1] = from;
  });
  return e2v;
}

void check_form(MeshParts& parts) {
  if (!parts.tables.contains("C2V")) fail("{} has no table C2V", parts.name);
  for (auto& [name, table] : parts.tables) {
    if (find_base_connectivity(name) == nullptr) {
      fail("`{}` is not a base table\nnote: those are C2E, C2V, E2C, E2V, V2E and V2C", name);
    }
    if (table.width <= 0 || table.entries.empty()) {
      fail("{}: {} is empty", parts.name, label_of(parts, name));
    }
    if (table.width > kMostSlots) {
      fail("{}: {} has {} slots, but a table of a mesh has at most {}", parts.name,
           label_of(parts, name), table.width, kMostSlots);
    }
    if (table.entries.size() % table.width != 0) {
      fail("{}: {} has {} entries, which are not whole rows of {}", parts.name,
           label_of(parts, name), table.entries.size(), table.width);
    }
    for (int32_t& entry : table.entries) entry = std::max(entry, Table::kMissing);
    drop_repeated_neighbors(table);
  }
}

/// From a table's rows where there is one, or else from the highest number in use.
void count_elements(MeshParts& parts) {
  for (const bool by_rows : {true, false}) {
    for (const BaseConnectivity& connectivity : kBaseConnectivities) {
      const auto found = parts.tables.find(connectivity.name);
      auto& count = parts.counts[by_rows ? connectivity.source : connectivity.target];
      if (found == parts.tables.end() || count) continue;
      count = by_rows ? found->second.rows() : int64_t{1} + std::ranges::max(found->second.entries);
    }
  }
  for (const Location location : kLocations) {
    if (parts.counts[location].value_or(0) > kMostElements) {
      fail("{} has more than {} of {}", parts.name, kMostElements, name_of(location));
    }
    require_memory(8.0 * parts.counts[location].value_or(0), parts.name);
  }
}

void derive_edges(MeshParts& parts) {
  auto& tables = parts.tables;
  if (!tables.contains("E2V")) {
    if (tables.contains("V2E")) {
      tables["E2V"] = inverse_of(parts, *find_base_connectivity("V2E"), 2);
    } else if (tables.contains("C2E")) {
      tables["E2V"] = ends_of_edges(parts);
    } else if (tables.contains("E2C")) {
      fail("{}: {} does not say which side of a cell each edge is\nnote: give E2V or C2E as well",
           parts.name, label_of(parts, "E2C"));
    } else {
      number_edges(parts);
    }
    check_table(parts, *find_base_connectivity("E2V"));
  }
  if (!tables.contains("C2E")) tables["C2E"] = edges_of_cells(parts);
}

}  // namespace

Table empty_table(int64_t rows, int64_t width) {
  require_memory(4.0 * rows * width, fmt::format("a table of {} rows and {} slots", rows, width));
  return {static_cast<int>(width), std::vector<int32_t>(rows * width, Table::kMissing)};
}

void drop_repeated_neighbors(Table& table) {
  for (int64_t element = 0, rows = table.rows(); element < rows; ++element) {
    const std::span<int32_t> row = table.row(element);
    for (size_t slot = row.size() - 1; slot > 0; --slot) {
      if (row[slot] >= 0 && !holds(row.first(slot), row[slot])) break;
      row[slot] = Table::kMissing;
    }
  }
}

void complete_base_tables(MeshParts& parts) {
  if (parts.trusted) return;
  check_form(parts);
  count_elements(parts);
  for (const BaseConnectivity& connectivity : kBaseConnectivities) {
    if (parts.tables.contains(connectivity.name)) check_table(parts, connectivity);
  }
  for (size_t i = 0; i < kBaseConnectivities.size(); i += 2) {
    // After V2C, which refuses a vertex with so many edges that they would take long to tell apart.
    if (i == 2) derive_edges(parts);
    const BaseConnectivity& inverse = kBaseConnectivities[i + 1];
    if (parts.tables.contains(inverse.name)) continue;
    const bool of_edges = inverse.source == Location::Edge;
    parts.tables[inverse.name] = inverse_of(parts, kBaseConnectivities[i], of_edges ? 2 : 1);
    if (of_edges) check_table(parts, inverse);
  }
  check_agreement(parts);
}

}  // namespace fencil
