#include "runtime/mesh/generator.hpp"

#include <algorithm>

namespace fencil {

int32_t Generator::count(Location location) const {
  if (location == Location::Vertex) return points() + shape_.lone_vertices;
  return (location == Location::Cell ? 2 : 3) * points();
}

int Generator::width(BaseTable table) {
  const Location source = connectivity_of(table).source;
  return source == Location::Cell ? 3 : source == Location::Edge ? 2 : 6;
}

Generator::Neighbors Generator::row(BaseTable table, int32_t element) const {
  const Location source = connectivity_of(table).source;
  if (source == Location::Vertex) return around(element, connectivity_of(table).target);
  const int32_t a = source == Location::Cell ? element / 2 : element / 3;
  const Point at = point_at(a);
  // The first cell of an edge is on its right.
  if (table == BaseTable::E2C) {
    if (element % 3 == kAD) return {2 * a, 2 * a + 1};
    if (element % 3 == kAB)
      return {at.j > 0 ? 2 * (a - shape_.columns) + 1 : cell_below(at), 2 * a};
    return {2 * a + 1, at.i > 0 ? 2 * (a - 1) : cell_beside(at)};
  }
  const auto [b, c, d, bd, cd] = borrowed(at);
  if (table == BaseTable::E2V) return {a, std::array{b, d, c}[element % 3]};
  if (table == BaseTable::C2V) return element % 2 == 0 ? Neighbors{a, b, d} : Neighbors{a, d, c};
  return element % 2 == 0 ? Neighbors{edge_of(a, kAB), bd, edge_of(a, kAD)}
                          : Neighbors{edge_of(a, kAD), cd, edge_of(a, kAC)};
}

/// A vertex's edges or cells, counterclockwise from its first edge. The cell in a slot follows the
/// edge in that slot.
Generator::Neighbors Generator::around(int32_t vertex, Location wanted) const {
  if (const Point at = point_at(vertex); vertex < points() && at.i > 0 && at.j > 0) {
    const int32_t left = vertex - 1;
    const int32_t below = vertex - shape_.columns;
    if (wanted == Location::Cell)
      return {2 * vertex, 2 * vertex + 1, 2 * left, 2 * below - 1, 2 * below - 2, 2 * below + 1};
    return {edge_of(vertex, kAB), edge_of(vertex, kAD),    edge_of(vertex, kAC),
            edge_of(left, kAB),   edge_of(below - 1, kAD), edge_of(below, kAC)};
  }
  Neighbors found;
  found.fill(Table::kMissing);
  const int32_t first = first_edge(vertex);
  int32_t edge = first;
  int slot = 0;
  do {
    const int32_t cell = row(BaseTable::E2C, edge)[row(BaseTable::E2V, edge)[0] == vertex ? 1 : 0];
    found[slot++] = wanted == Location::Cell ? cell : edge;
    const Neighbors corners = row(BaseTable::C2V, cell);
    edge =
        row(BaseTable::C2E, cell)[(std::ranges::find(corners, vertex) - corners.begin() + 2) % 3];
  } while (edge != first);
  return found;
}

Table Generator::rows(BaseTable table, std::span<const int32_t> elements) const {
  Table made{width(table), std::vector<int32_t>(elements.size() * width(table), Table::kMissing)};
  for (size_t n = 0; n < elements.size(); ++n) {
    if (elements[n] >= 0)
      std::copy_n(row(table, elements[n]).begin(), made.width, made.row(n).begin());
  }
  return made;
}

Vec3 VertexPlaces::operator()(int32_t vertex) {
  Known& known = known_[vertex * 0x9E3779B97F4A7C15ULL >> (64 - kBits)];
  if (known.vertex == vertex) return known.place;
  const std::optional<std::array<int32_t, 2>> parents = generator_.parents(vertex);
  const Vec3 place = parents ? normalized((*this)((*parents)[0]) + (*this)((*parents)[1]))
                             : generator_.root_place(vertex);
  known = {vertex, place};
  return place;
}

}  // namespace fencil
