#include "runtime/mesh/patch_tables.hpp"

#include <algorithm>
#include <utility>

#include "runtime/mesh/base_tables.hpp"

namespace fencil {

PatchTables::PatchTables(int32_t points, int32_t vertices)
    : c2v_(empty_table(2 * points, 3)),
      c2e_(empty_table(2 * points, 3)),
      e2v_(empty_table(3 * points, 2)),
      e2c_(empty_table(3 * points, 2)),
      v2e_(empty_table(vertices, 6)),
      v2c_(empty_table(vertices, 6)) {}

void PatchTables::set_point(int32_t point, const Borrowed& borrowed) {
  const int32_t a = point;
  const auto [b, c, d, bd, cd] = borrowed;
  const int32_t ab = edge_of(point, kAB);
  const int32_t ad = edge_of(point, kAD);
  const int32_t ac = edge_of(point, kAC);
  std::ranges::copy(std::array{a, b, d, a, d, c}, c2v_.row(2 * point).data());
  std::ranges::copy(std::array{ab, bd, ad, ad, cd, ac}, c2e_.row(2 * point).data());
  std::ranges::copy(std::array{a, b, a, d, a, c}, e2v_.row(ab).data());
  v2e_.row(a)[0] = ab;
}

/// Fills a vertex's rows of V2E and V2C, counterclockwise from its first edge. The cell in a slot
/// follows the edge in that slot.
void PatchTables::walk_around(int32_t vertex) {
  const int32_t first = v2e_.row(vertex)[0];
  int32_t edge = first;
  int slot = 0;
  do {
    const int32_t cell = e2c_.row(edge)[e2v_.row(edge)[0] == vertex ? 1 : 0];
    v2e_.row(vertex)[slot] = edge;
    v2c_.row(vertex)[slot++] = cell;
    const auto corners = c2v_.row(cell);
    edge = c2e_.row(cell)[(std::ranges::find(corners, vertex) - corners.begin() + 2) % 3];
  } while (edge != first);
}

MeshParts PatchTables::finish() && {
  // The first cell of an edge is on its right, where a counterclockwise cell runs against it.
  for (size_t i = 0; i < c2e_.entries.size(); ++i) {
    const int32_t edge = c2e_.entries[i];
    e2c_.row(edge)[e2v_.row(edge)[0] == c2v_.entries[i] ? 1 : 0] = static_cast<int32_t>(i / 3);
  }
  for (int32_t vertex = 0, count = v2e_.rows(); vertex < count; ++vertex) walk_around(vertex);

  MeshParts parts{
      .format = "generated", .counts = {{c2v_.rows(), e2v_.rows(), v2e_.rows()}}, .trusted = true};
  parts.tables["C2V"] = std::move(c2v_);
  parts.tables["C2E"] = std::move(c2e_);
  parts.tables["E2V"] = std::move(e2v_);
  parts.tables["E2C"] = std::move(e2c_);
  parts.tables["V2E"] = std::move(v2e_);
  parts.tables["V2C"] = std::move(v2c_);
  return parts;
}

}  // namespace fencil
