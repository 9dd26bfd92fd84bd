#include "frontend/color/lookup_table.hpp"

#include <utility>

namespace fencil {
namespace {

using Moves = std::vector<std::vector<LatticeMove>>;

LookupTable from_polygons(const std::string& name, int vertex_colors, Moves corners, Moves ends) {
  LookupTable table{.name = name,
                    .colors = {{"Cell", static_cast<int>(corners.size())},
                               {"Edge", static_cast<int>(ends.size())},
                               {"Vertex", vertex_colors}}};
  table.connectivities["C2V"].moves = std::move(corners);
  table.connectivities["E2V"].moves = std::move(ends);
  return complete_lookup_table(std::move(table), name);
}

// The diagonal leaves the point's own vertex, which puts that vertex at an obtuse corner of the
// point's rhombus. Ten such rhombi share out an icosahedron's edges with none left or taken twice.
LookupTable triangles() {
  return from_polygons("triangles", 1,
                       {{{0, 0, 0}, {0, 1, 0}, {1, 1, 0}}, {{0, 0, 0}, {1, 1, 0}, {1, 0, 0}}},
                       {{{0, 0, 0}, {0, 1, 0}}, {{0, 0, 0}, {1, 1, 0}}, {{0, 0, 0}, {1, 0, 0}}});
}

// The dual of triangles(), color for color.
LookupTable hexagons() {
  return from_polygons("hexagons", 2,
                       {{{0, 0, 0}, {0, 0, 1}, {0, -1, 0}, {-1, -1, 1}, {-1, -1, 0}, {-1, 0, 1}}},
                       {{{-1, 0, 1}, {0, 0, 0}}, {{0, 0, 0}, {0, 0, 1}}, {{0, 0, 1}, {0, -1, 0}}});
}

LookupTable quads() {
  return from_polygons("quads", 1, {{{0, 0, 0}, {0, 1, 0}, {1, 1, 0}, {1, 0, 0}}},
                       {{{0, 0, 0}, {0, 1, 0}}, {{0, 0, 0}, {1, 0, 0}}});
}

}  // namespace

const std::vector<LookupTable>& builtin_lookup_tables() {
  static const std::vector<LookupTable> tables = {triangles(), hexagons(), quads()};
  return tables;
}

}  // namespace fencil
