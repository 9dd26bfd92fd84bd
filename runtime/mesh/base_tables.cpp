#include "runtime/mesh/base_tables.hpp"

#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/memory_limit.hpp"
#include "runtime/mesh/check_tables.hpp"
#include "runtime/mesh/edge_ends.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

/// The most slots of a base table. Checking a row takes time in the square of its width.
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

/// Returns the inverse of a table, with each row in ascending order.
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

/// C2V from a cell's edges, which must join up in one ring.
Table corners_of_cells(const MeshParts& parts, const Table& c2e) {
  const Table& e2v = parts.tables.at("E2V");
  Table c2v = empty_table(c2e.rows(), c2e.width);
  for (int64_t cell = 0, cells = c2e.rows(); cell < cells; ++cell) {
    const Row edges = c2e.row(cell);
    int32_t edge = first_present<1>(edges)[0];
    int32_t corner = first_present<1>(e2v.row(edge))[0];
    for (int slot = 0, count = present_count(edges); slot < count; ++slot) {
      const auto next = std::ranges::find_if(edges, [&](int32_t other) {
        return other >= 0 && other != edge && holds(e2v.row(other), corner);
      });
      if (next == edges.end() || holds(c2v.row(cell), corner)) {
        fail_at(parts, "C2E", cell,
                fmt::format("has edges that {} does not join in a ring", label_of(parts, "E2V")));
      }
      c2v.row(cell)[slot] = corner;
      edge = *next;
      const auto [a, b] = first_present<2>(e2v.row(edge));
      corner = a == corner ? b : a;
    }
  }
  return c2v;
}

void check_form(MeshParts& parts) {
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

/// Fills in each unknown count, from a table's rows or else from the highest number in use.
void count_elements(MeshParts& parts) {
  // Where C2E alone counts the edges, a gap means that it counts from 1 or has a stray number.
  if (const auto c2e = parts.tables.find("C2E");
      c2e != parts.tables.end() && !parts.counts[Location::Edge] && !parts.tables.contains("E2V") &&
      !parts.tables.contains("E2C")) {
    std::vector<int32_t> used = c2e->second.entries;
    std::ranges::sort(used);
    int32_t next = 0;
    for (const int32_t edge : used) next += edge == next;
    if (next <= used.back()) {
      fail("{}: {} has edge {}, but no edge {}\nnote: elements are counted from 0 here", parts.name,
           label_of(parts, "C2E"), used.back(), next);
    }
  }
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

/// Makes the table `name` from its inverse, if the mesh has only that one of the two.
void derive_inverse(MeshParts& parts, const char* name) {
  const BaseConnectivity& wanted = *find_base_connectivity(name);
  const BaseConnectivity& given = kBaseConnectivities[(&wanted - kBaseConnectivities.data()) ^ 1];
  if (parts.tables.contains(name) || !parts.tables.contains(given.name)) return;
  parts.tables[name] = inverse_of(parts, given, wanted.source == Location::Edge ? 2 : 1);
  if (wanted.source != Location::Vertex) check_table(parts, wanted);
}

/// For each row of `corners`, the edges that join two of the row's vertices.
Table edges_among(const MeshParts& parts, const Table& corners) {
  Table c2e = empty_table(corners.rows(), corners.width);
  for (int64_t cell = 0, cells = corners.rows(); cell < cells; ++cell) {
    int found = 0;
    for (const int32_t vertex : corners.row(cell)) {
      for (const int32_t edge : vertex < 0 ? Row() : parts.tables.at("V2E").row(vertex)) {
        if (edge < 0 || found == c2e.width) continue;
        const auto [a, b] = first_present<2>(parts.tables.at("E2V").row(edge));
        if (a == vertex && holds(corners.row(cell), b)) c2e.row(cell)[found++] = edge;
      }
    }
    if (found != present_count(corners.row(cell))) {
      fail_at(parts, "C2V", cell,
              fmt::format("is not outlined by {}, according to {}", label_of(parts, "E2V"),
                          label_of(parts, "V2C")));
    }
  }
  return c2e;
}

/// Derives C2V from tables between two pairs of locations, which checks them against each other.
/// Tables of one pair alone give no C2V, and are checked only by their inverse.
void derive_corners(MeshParts& parts) {
  auto& tables = parts.tables;
  const bool has_c2e = tables.contains("C2E");
  // The rows of these two inverses do not go round the cell.
  derive_inverse(parts, "C2E");
  derive_inverse(parts, "C2V");
  if (tables.contains("E2V") && tables.contains("C2E")) {
    tables["C2V"] = corners_of_cells(parts, tables.at("C2E"));
  } else if (tables.contains("E2V") && tables.contains("C2V")) {
    derive_inverse(parts, "V2E");
    tables["C2V"] = corners_of_cells(parts, edges_among(parts, tables.at("C2V")));
  } else if (!tables.contains("C2E") || !tables.contains("C2V")) {
    tables.erase("C2V");
  } else if (tables.at("C2V").width > 3) {
    fail("{}: {} does not tell the order of a cell's corners", parts.name, label_of(parts, "V2C"));
  }
  if (!has_c2e) tables.erase("C2E");
}

/// Finds the ends of edges that C2E or E2C numbers. The slots of a derived C2V say nothing.
void derive_ends(MeshParts& parts, bool has_given_c2v) {
  auto& tables = parts.tables;
  if (std::optional<Table> e2v =
          has_given_c2v && tables.contains("C2E") ? ends_by_slots(parts) : std::nullopt) {
    tables["E2V"] = std::move(*e2v);
    return;
  }
  derive_inverse(parts, "E2C");
  MeshParts sides{
      .name = parts.name, .tables = {{"C2V", tables.at("C2V")}}, .counts = parts.counts};
  number_edges(sides);
  derive_inverse(sides, "E2C");
  EdgeEnds ends = ends_by_cells(parts, sides);
  if (!ends.uncertain) {
    tables["E2V"] = std::move(ends.e2v);
    return;
  }
  for (const char* name : {"C2E", "E2V", "V2E"}) {
    if (tables.contains(name)) continue;
    parts.unusable[name] = diagnose(fmt::format(
        "{}: {} cannot be derived, since the tables do not say which side of a cell edge {} "
        "(counted from 0) is\nnote: give E2V{} as well",
        parts.name, name, *ends.uncertain, tables.contains("C2E") ? "" : " or C2E"));
  }
}

void derive_edges(MeshParts& parts, bool has_given_c2v) {
  auto& tables = parts.tables;
  if (!tables.contains("E2V")) {
    if (tables.contains("C2E") || tables.contains("E2C")) {
      derive_ends(parts, has_given_c2v);
    } else {
      number_edges(parts);
    }
  }
  if (tables.contains("E2V") && !tables.contains("C2E")) tables["C2E"] = edges_of_cells(parts);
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
  derive_inverse(parts, "E2V");
  const bool has_given_c2v = parts.tables.contains("C2V");
  if (!has_given_c2v) derive_corners(parts);
  // This refuses a vertex with so many edges that they would take long to tell apart.
  derive_inverse(parts, "V2C");
  if (parts.tables.contains("C2V")) derive_edges(parts, has_given_c2v);
  derive_inverse(parts, "V2E");
  try {
    derive_inverse(parts, "E2C");
  } catch (const MemoryError&) {
    throw;
  } catch (const Error& error) {
    // An edge with three cells leaves the other tables right.
    parts.tables.erase("E2C");
    parts.unusable["E2C"] = error.diagnostic();
    parts.unusable["E2C"].notes.push_back({"remove all but two of its cells"});
  }
  check_agreement(parts);
}

}  // namespace fencil
