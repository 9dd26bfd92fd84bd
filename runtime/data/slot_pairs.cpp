#include "runtime/data/slot_pairs.hpp"

#include <algorithm>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

bool has_row(const Table& table, int64_t row) {
  return row >= table.absent_before && row < table.rows() - table.absent_after;
}

/// Whether the neighbor in `slot` is, as far as the tables show, the one across that slot's edge.
bool slot_agrees(const PairedTables& tables, int64_t row, int slot) {
  const std::span<const int32_t> neighbors = tables.neighbors->row(row);
  const std::span<const int32_t> edges = tables.edges->row(row);
  const int32_t neighbor = neighbors[slot];
  if (neighbor < 0 || !has_row(*tables.sides, neighbor)) return true;
  const auto times_had = [&](int32_t edge) {
    return edge < 0 ? 0 : std::ranges::count(tables.sides->row(neighbor), edge);
  };
  const int width = tables.sides->width;
  if (edges[slot] >= 0) {
    const int64_t start = tables.via ? tables.via->row(row)[slot / width] : row;
    // An element lies across an edge from itself only if it has that edge on two sides.
    return times_had(edges[slot]) > (neighbor == start ? 1 : 0);
  }
  // The edge may have been cut off, but it must not be in another slot.
  for (int first = slot - slot % width, other = first; other < first + width; ++other) {
    if (neighbors[other] != neighbor && times_had(edges[other]) > 0) return false;
  }
  return true;
}

}  // namespace

std::string first_disagreement(const elaboration::SlotPair& pair, const PairedTables& tables,
                               const std::function<bool(int64_t row)>& counts) {
  const int width = tables.neighbors->width;
  if (width != tables.edges->width)
    return fmt::format("{} has {} slots, and {} has {}", pair.neighbors, width, pair.edges,
                       tables.edges->width);
  if (tables.via && width != int64_t{tables.via->width} * tables.sides->width)
    return fmt::format("{} does not have the slots of {} for each slot of {}", pair.edges,
                       pair.sides, pair.via);
  for (int64_t row = 0, rows = tables.neighbors->rows(); row < rows; ++row) {
    if (!has_row(*tables.edges, row) || (tables.via && !has_row(*tables.via, row)) || !counts(row))
      continue;
    for (int slot = 0; slot < width; ++slot) {
      if (slot_agrees(tables, row, slot)) continue;
      const int32_t edge = tables.edges->row(row)[slot];
      return fmt::format(
          "in slot {} of row {}, counted from 0, {} has element {}, but {} has {}", slot, row,
          pair.neighbors, tables.neighbors->row(row)[slot], pair.edges,
          edge < 0 ? "no edge" : fmt::format("edge {}, which does not lead there", edge));
    }
  }
  return {};
}

std::map<std::string, std::string> slot_disagreements(const Mesh& mesh) {
  std::map<std::string, std::string> found;
  const auto of = [&](const char* name) { return name ? &mesh.table(name) : nullptr; };
  for (const std::string& name : elaboration::standard_connectivity_names()) {
    const elaboration::SlotPair* pair = elaboration::slot_pair(name);
    if (!pair) continue;
    try {
      const PairedTables tables{of(pair->neighbors), of(pair->edges), of(pair->sides),
                                of(pair->via)};
      found[name] = first_disagreement(*pair, tables, [](int64_t /*row*/) { return true; });
    } catch (const Error&) {
      // The mesh may know its neighbors and not its edges.
      found.erase(name);
    }
  }
  return found;
}

}  // namespace fencil
