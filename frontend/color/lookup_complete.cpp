// Checks a lookup table, and derives the base connectivities from C2V and E2V.
#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "frontend/color/lookup_table.hpp"
#include "frontend/support/error.hpp"

namespace fencil {
namespace {

using Row = std::vector<LatticeMove>;
using MoveRows = std::vector<Row>;

constexpr std::array<const char*, 3> kLocationNames = {"Cell", "Edge", "Vertex"};

std::string show(const LatticeMove& move) {
  return fmt::format("[{}, {}, {}]", move.di, move.dj, move.color);
}

std::string show(const Row& row) {
  std::string text;
  for (const LatticeMove& move : row) text += (text.empty() ? "" : ", ") + show(move);
  return text;
}

Row as_set(const Row& row) {
  Row sorted = unpadded(row);
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

/// The two ends of a connectivity that is named by its path, as C2E and E2C2EO are.
std::optional<std::pair<std::string, std::string>> ends_of(std::string_view name) {
  if (name.ends_with('O')) name.remove_suffix(1);
  if (name.size() < 3 || name.size() % 2 == 0) return std::nullopt;
  std::vector<std::string> path;
  for (size_t at = 0; at < name.size(); at += 2) {
    const size_t location = std::string_view("CEV").find(name[at]);
    if (location == std::string_view::npos || (at > 0 && name[at - 1] != '2')) return std::nullopt;
    path.emplace_back(kLocationNames[location]);
  }
  return std::pair(path.front(), path.back());
}

void check_colors(const LookupTable& table) {
  for (const auto& [location, count] : table.colors) {
    if (std::find(kLocationNames.begin(), kLocationNames.end(), location) == kLocationNames.end()) {
      fail("`{}` is not a location\nnote: colors are given for Cell, Edge and Vertex", location);
    }
    if (count < 1 || count > LookupTable::kMaxColors) {
      fail("{} has {} colors, but a location has 1 to {}", location, count,
           LookupTable::kMaxColors);
    }
  }
  for (const char* location : kLocationNames) {
    if (!table.colors.contains(location)) fail("the number of {} colors is missing", location);
  }
}

void check_ranges(const LookupTable& table, const std::string& name, const MoveRows& moves) {
  const auto ends = ends_of(name);
  int target_colors = 0;
  bool fits_a_source = false;
  for (const auto& [location, count] : table.colors) {
    if (!ends || ends->second == location) target_colors = std::max(target_colors, count);
    if (!ends || ends->first == location) fits_a_source |= std::cmp_equal(count, moves.size());
  }
  if (!fits_a_source && ends) {
    fail("{} has {} rows, but needs one for each of the {} {} colors", name, moves.size(),
         table.colors.at(ends->first), ends->first);
  }
  if (!fits_a_source) {
    fail("{} has {} rows, but no location has that many colors", name, moves.size());
  }
  for (size_t color = 0; color < moves.size(); ++color) {
    if (moves[color].empty() || moves[color].size() > ConnectivityLookup::kMaxWidth) {
      fail("{}[{}] has {} slots, but a row has 1 to {}", name, color, moves[color].size(),
           ConnectivityLookup::kMaxWidth);
    }
    for (size_t slot = 0; slot < moves[color].size(); ++slot) {
      const LatticeMove& move = moves[color][slot];
      if (move == LatticeMove{}) continue;
      if (move.color < 0 || move.color >= target_colors) {
        fail("{}[{}][{}] leads to color {}, but the colors there are 0 to {}", name, color, slot,
             move.color, target_colors - 1);
      }
      if (std::min(move.di, move.dj) < -LatticeMove::kMaxReach ||
          std::max(move.di, move.dj) > LatticeMove::kMaxReach) {
        fail("{}[{}][{}] is {}, but a neighbor lies at most {} points away", name, color, slot,
             show(move), LatticeMove::kMaxReach);
      }
    }
  }
}

/// The rows of C2V or E2V without their padding.
MoveRows vertices_of(const LookupTable& table, const std::string& name) {
  const auto found = table.connectivities.find(name);
  if (found == table.connectivities.end()) {
    fail("{} is missing\nnote: a lattice needs C2V and E2V; the rest follows from them", name);
  }
  MoveRows rows;
  for (const Row& row : found->second.moves) {
    const Row sorted = as_set(row);
    if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
        twice != sorted.end()) {
      fail("{}[{}] names vertex {} twice", name, rows.size(), show(*twice));
    }
    rows.push_back(unpadded(row));
  }
  return rows;
}

LatticeMove edge_between(const MoveRows& ends, const LatticeMove& from, const LatticeMove& to,
                         size_t cell_color) {
  Row found;
  for (size_t color = 0; color < ends.size(); ++color) {
    for (size_t first = 0; first < 2; ++first) {
      const LatticeMove& start = ends[color][first];
      const LatticeMove edge{from.di - start.di, from.dj - start.dj, static_cast<int>(color)};
      if (edge.then(start) == from && edge.then(ends[color][1 - first]) == to) {
        found.push_back(edge);
      }
    }
  }
  if (found.empty()) {
    fail(
        "no edge in E2V joins the corners {} and {} of C2V[{}]\n"
        "note: C2V lists a cell's corners in cyclic order",
        show(from), show(to), cell_color);
  }
  if (found.size() > 1) {
    fail("E2V[{}] and E2V[{}] are the same edge", found[0].color, found[1].color);
  }
  return found.front();
}

/// C2E: slot k joins corner k to the next.
MoveRows sides_of(const MoveRows& corners, const MoveRows& ends) {
  for (size_t color = 0; color < ends.size(); ++color) {
    if (ends[color].size() != 2) {
      fail("E2V[{}] has {} vertices, but an edge has 2", color, ends[color].size());
    }
  }
  MoveRows sides(corners.size());
  for (size_t color = 0; color < corners.size(); ++color) {
    const Row& cell = corners[color];
    if (cell.size() < 3) {
      fail("C2V[{}] has {} corners, but a cell has at least 3", color, cell.size());
    }
    for (size_t k = 0; k < cell.size(); ++k) {
      sides[color].push_back(edge_between(ends, cell[k], cell[(k + 1) % cell.size()], color));
    }
  }
  return sides;
}

MoveRows inverse(const MoveRows& moves, int target_colors) {
  MoveRows back(target_colors);
  for (size_t color = 0; color < moves.size(); ++color) {
    for (const LatticeMove& move : moves[color]) {
      back[move.color].push_back({-move.di, -move.dj, static_cast<int>(color)});
    }
  }
  return back;
}

/// Whether steps across edges lead from any cell to any other. They do if they reach every color,
/// and the walks that return to a color span all integer offsets.
bool is_connected(const MoveRows& sides, const MoveRows& edge_cells) {
  Row first_seen(sides.size());
  first_seen[0] = {0, 0, 0};
  std::vector<int> queue = {0};
  Row loops;
  for (size_t next = 0; next < queue.size(); ++next) {
    const LatticeMove here = first_seen[queue[next]];
    for (const LatticeMove& side : sides[here.color]) {
      for (const LatticeMove& step : edge_cells[side.color]) {
        const LatticeMove cell = here.then(side).then(step);
        LatticeMove& seen = first_seen[cell.color];
        if (seen.is_padding()) {
          seen = cell;
          queue.push_back(cell.color);
        } else if (seen != cell) {
          loops.push_back({cell.di - seen.di, cell.dj - seen.dj, 0});
        }
      }
    }
  }
  int64_t index = 0;
  for (const LatticeMove& a : loops) {
    for (const LatticeMove& b : loops) {
      index = std::gcd(index, int64_t{a.di} * b.dj - int64_t{a.dj} * b.di);
    }
  }
  return queue.size() == sides.size() && index == 1;
}

void check_plane(const MoveRows& sides, const MoveRows& edge_cells, const MoveRows& vertex_edges) {
  for (size_t color = 0; color < edge_cells.size(); ++color) {
    if (edge_cells[color].size() != 2) {
      fail("edges of color {} are a side of {} cells, but an edge lies between 2", color,
           edge_cells[color].size());
    }
  }
  for (size_t color = 0; color < vertex_edges.size(); ++color) {
    if (vertex_edges[color].empty()) fail("no edge ends at a vertex of color {}", color);
  }
  if (vertex_edges.size() + sides.size() != edge_cells.size()) {
    fail(
        "the cells do not tile a plane\nnote: a point of a plane has as many edges as cells and "
        "vertices together, not {} against {} and {}",
        edge_cells.size(), sides.size(), vertex_edges.size());
  }
  if (!is_connected(sides, edge_cells)) {
    fail(
        "the cells do not form one connected plane\n"
        "note: offsets count lattice points, so the next point is 1 away");
  }
}

void add_or_compare(LookupTable& table, const std::string& name, MoveRows derived) {
  const auto given = table.connectivities.find(name);
  if (given == table.connectivities.end()) {
    check_ranges(table, name, derived);
    table.connectivities[name] = {.moves = std::move(derived), .derived = true};
    return;
  }
  for (size_t color = 0; color < derived.size(); ++color) {
    if (as_set(given->second.moves[color]) != as_set(derived[color])) {
      fail("{}[{}] contradicts C2V and E2V\nnote: they imply {}, in any order", name, color,
           show(derived[color]));
    }
  }
}

void pad(MoveRows& moves) {
  size_t width = 0;
  for (const Row& row : moves) width = std::max(width, row.size());
  for (Row& row : moves) row.resize(width);
}

void complete(LookupTable& table) {
  check_colors(table);
  for (const auto& [name, lookup] : table.connectivities) check_ranges(table, name, lookup.moves);

  const MoveRows corners = vertices_of(table, "C2V");
  const MoveRows ends = vertices_of(table, "E2V");
  const MoveRows sides = sides_of(corners, ends);
  const MoveRows edge_cells = inverse(sides, table.colors.at("Edge"));
  const MoveRows vertex_edges = inverse(ends, table.colors.at("Vertex"));
  check_plane(sides, edge_cells, vertex_edges);

  add_or_compare(table, "C2E", sides);
  add_or_compare(table, "E2C", edge_cells);
  add_or_compare(table, "V2E", vertex_edges);
  add_or_compare(table, "V2C", inverse(corners, table.colors.at("Vertex")));
  for (auto& [name, lookup] : table.connectivities) pad(lookup.moves);
}

}  // namespace

LookupTable complete_lookup_table(LookupTable table, const std::string& origin) {
  try {
    complete(table);
  } catch (Error& error) {
    error.set_place({origin});
    throw;
  }
  return table;
}

}  // namespace fencil
