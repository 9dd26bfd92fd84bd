#include "runtime/mesh/edge_ends.hpp"

#include "frontend/support/error.hpp"
#include "runtime/mesh/base_tables.hpp"
#include "runtime/mesh/check_tables.hpp"
#include "runtime/mesh/rows.hpp"

namespace fencil {
namespace {

void copy_present(Row row, std::vector<int32_t>& present) {
  present.clear();
  std::ranges::copy_if(row, std::back_inserter(present), [](int32_t entry) { return entry >= 0; });
}

/// Returns E2V, assuming that the edge in slot s starts at corner s + `shift`. Returns nothing if
/// the cells do not bear that out.
std::optional<Table> ends_by_shift(const MeshParts& parts, int shift) {
  const Table& c2v = parts.tables.at("C2V");
  const Table& c2e = parts.tables.at("C2E");
  Table e2v = empty_table(*parts.counts[Location::Edge], 2);
  std::vector<int32_t> corners;
  std::vector<int32_t> edges;
  bool shares_edges = false;
  for (int64_t cell = 0, cells = c2v.rows(); cell < cells; ++cell) {
    copy_present(c2v.row(cell), corners);
    copy_present(c2e.row(cell), edges);
    const int64_t count = std::ssize(corners);
    if (std::ssize(edges) != count) return std::nullopt;
    for (int64_t slot = 0; slot < count; ++slot) {
      const int32_t from = corners[(slot + count + shift) % count];
      const int32_t to = corners[(slot + count + shift + 1) % count];
      const std::span<int32_t> ends = e2v.row(edges[slot]);
      if (ends[0] < 0) {
        ends[0] = to;
        ends[1] = from;
      } else if (holds(ends, from) && holds(ends, to)) {
        shares_edges = true;
      } else {
        return std::nullopt;
      }
    }
  }
  // Cells that share nothing fit every rule, and MPAS files are written by more than one.
  if (!shares_edges && parts.format == "MPAS") return std::nullopt;
  if (holds(e2v.entries, Table::kMissing)) return std::nullopt;
  return e2v;
}

/// The cells of an edge, the higher number first.
std::array<int32_t, 2> cells_of_edge(const Table& e2c, int64_t edge) {
  const auto [a, b] = first_present<2>(e2c.row(edge));
  return {std::max(a, b), std::min(a, b)};
}

}  // namespace

std::optional<Table> ends_by_slots(const MeshParts& parts) {
  for (const int shift : {0, -1, 1}) {
    if (std::optional<Table> e2v = ends_by_shift(parts, shift)) return e2v;
  }
  return std::nullopt;
}

EdgeEnds ends_by_cells(const MeshParts& parts, const MeshParts& sides) {
  const Table& e2c = parts.tables.at("E2C");
  const Table& sides_of_cell = sides.tables.at("C2E");
  const Table& cells_of_side = sides.tables.at("E2C");
  const Table& ends_of_side = sides.tables.at("E2V");
  const std::string label = label_of(parts, parts.variables.contains("E2C") ? "E2C" : "C2E");
  EdgeEnds found{empty_table(e2c.rows(), 2)};
  std::vector<bool> taken(ends_of_side.rows());
  for (int64_t edge = 0, edges = e2c.rows(); edge < edges; ++edge) {
    const std::array<int32_t, 2> cells = cells_of_edge(e2c, edge);
    int candidates = 0;
    int32_t free = Table::kMissing;
    for (const int32_t side : cells[0] < 0 ? Row() : sides_of_cell.row(cells[0])) {
      if (side < 0 || cells_of_edge(cells_of_side, side) != cells) continue;
      ++candidates;
      if (!taken[side]) free = side;
    }
    if (candidates != 1 && !found.uncertain) found.uncertain = edge;
    if (cells[0] < 0) continue;
    if (free < 0) {
      fail_at(parts, "C2V", cells[0],
              fmt::format(
                  "has no side for edge {}, which {} puts {}", edge, label,
                  cells[1] < 0 ? "on its rim" : fmt::format("between it and cell {}", cells[1])));
    }
    taken[free] = true;
    std::ranges::copy(ends_of_side.row(free), found.e2v.row(edge).begin());
  }
  if (const auto left = std::ranges::find(taken, false); left != taken.end()) {
    const int64_t side = left - taken.begin();
    fail_at(parts, "C2V", cells_of_side.row(side)[0],
            fmt::format("has a side from vertex {} to {}, but {} has no edge for it",
                        ends_of_side.row(side)[1], ends_of_side.row(side)[0], label));
  }
  return found;
}

}  // namespace fencil
