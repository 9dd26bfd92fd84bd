// The torus is one patch, joined to itself.
#include <numbers>
#include <utility>

#include "runtime/mesh/generators.hpp"
#include "runtime/mesh/patch_tables.hpp"

namespace fencil {
namespace {

/// The length of every edge, in metres.
constexpr double kEdgeLength = 1000;
constexpr double kRowHeight = kEdgeLength * std::numbers::sqrt3 / 2;

Placement place_torus(int columns, int rows) {
  Placement placement{.surface = {.length = columns * kEdgeLength,
                                  .height = rows * kRowHeight,
                                  .periodic = true,
                                  .shear = rows % 2 == 0 ? 0 : -kEdgeLength / 2}};
  std::vector<Vec3>& vertices = placement.points[Location::Vertex];
  vertices.reserve(static_cast<size_t>(columns) * rows);
  for (int j = 0; j < rows; ++j) {
    for (int i = 0; i < columns; ++i) {
      vertices.push_back(placement.surface.project({(i - j / 2.0) * kEdgeLength, j * kRowHeight}));
    }
  }
  return placement;
}

}  // namespace

MeshParts torus_mesh(int columns, int rows) {
  // Each row starts half an edge further left. The wrap undoes that, so that the periods are those
  // of a rectangle, as in ICON's torus grids.
  const int twist = columns - rows / 2 % columns;
  const auto point = [&](int i, int j) {
    return j == rows ? (i + twist) % columns : j * columns + i % columns;
  };
  PatchTables tables(columns * rows, columns * rows);
  for (int j = 0; j < rows; ++j) {
    for (int i = 0; i < columns; ++i) {
      const int32_t b = point(i + 1, j);
      const int32_t c = point(i, j + 1);
      tables.set_point(point(i, j), {.b = b,
                                     .c = c,
                                     .d = point(i + 1, j + 1),
                                     .bd = PatchTables::edge_of(b, PatchTables::kAC),
                                     .cd = PatchTables::edge_of(c, PatchTables::kAB)});
    }
  }
  MeshParts parts = std::move(tables).finish();
  parts.place = [columns, rows] { return place_torus(columns, rows); };
  return parts;
}

}  // namespace fencil
