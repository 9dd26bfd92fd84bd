// Meshes of known shape for the lattice tests, made from their cells' corners alone.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "frontend/color/lookup_table.hpp"
#include "runtime/mesh/mesh.hpp"
#include "tests/support/files.hpp"

namespace fencil::test {

using MeshPtr = std::shared_ptr<const Mesh>;
/// Any name for a vertex.
using Corner = std::array<int, 4>;
using Polygons = std::vector<std::vector<Corner>>;

inline const LookupTable& builtin(const std::string& name) {
  return *std::ranges::find(builtin_lookup_tables(), name, &LookupTable::name);
}

inline LookupTable example_lattice(const std::string& name) {
  const std::string path = FENCIL_SOURCE_DIR "/examples/lattices/" + name + ".json";
  return parse_lookup_table(read_text(path), path);
}

inline MeshPtr mesh_of(const Polygons& cells) {
  Table corners;
  for (const auto& cell : cells) corners.width = std::max<int>(corners.width, cell.size());
  std::map<Corner, int32_t> numbers;
  for (const auto& cell : cells) {
    for (const Corner& corner : cell) {
      corners.entries.push_back(numbers.try_emplace(corner, numbers.size()).first->second);
    }
    corners.entries.insert(corners.entries.end(), corners.width - cell.size(), Table::kMissing);
  }
  return Mesh::from_tables({{"C2V", std::move(corners)}});
}

/// The cells of the points in [0, rows) x [0, columns) that `keep` accepts. Corners are named
/// {i, j, color, 0}.
inline Polygons plane(const LookupTable& lookup, int rows, int columns,
                      const std::function<bool(int, int)>& keep = nullptr) {
  Polygons cells;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      if (keep && !keep(i, j)) continue;
      for (const auto& moves : lookup.connectivities.at("C2V").moves) {
        std::vector<Corner>& cell = cells.emplace_back();
        for (const LatticeMove& move : moves) {
          if (!move.is_padding()) cell.push_back({i + move.di, j + move.dj, move.color, 0});
        }
      }
    }
  }
  return cells;
}

inline Polygons renamed(Polygons cells, const std::function<Corner(Corner)>& rename) {
  for (auto& cell : cells) std::ranges::transform(cell, cell.begin(), rename);
  return cells;
}

inline Polygons operator+(Polygons cells, const Polygons& more) {
  cells.insert(cells.end(), more.begin(), more.end());
  return cells;
}

/// Leaving through the last row re-enters the first `twist` columns on.
inline Polygons torus(const LookupTable& lookup, int rows, int columns, int twist = 0) {
  return renamed(plane(lookup, rows, columns), [=](Corner corner) {
    const int laps = (corner[0] + rows) / rows - 1;
    return Corner{corner[0] - laps * rows, (corner[1] + laps * twist + 2 * columns) % columns,
                  corner[2], 0};
  });
}

/// The surface of a box of quads.
inline Polygons box(const std::array<int, 3>& size) {
  Polygons cells;
  for (int axis = 0; axis < 3; ++axis) {
    const int u = (axis + 1) % 3;
    const int v = (axis + 2) % 3;
    for (const int height : {0, size[axis]}) {
      cells = cells + renamed(plane(builtin("quads"), size[u], size[v]), [&](Corner flat) {
                Corner corner{};
                corner[axis] = height;
                corner[u] = flat[0];
                corner[v] = flat[1];
                return corner;
              });
    }
  }
  return cells;
}

/// `degree` squares of n x n quads around one vertex.
inline Polygons cone(int degree, int n) {
  Polygons cells;
  for (int sector = 0; sector < degree; ++sector) {
    cells = cells + renamed(plane(builtin("quads"), n, n), [&](Corner corner) {
              if (corner[0] == 0 && corner[1] == 0) return Corner{};
              if (corner[0] == 0) return Corner{corner[1], 0, 0, (sector + 1) % degree};
              return Corner{corner[0], corner[1], 0, sector};
            });
  }
  return cells;
}

/// Cells for the vertices of a closed mesh, and vertices for its cells.
inline MeshPtr dual_of(const Mesh& mesh) {
  Polygons cells;
  for (int32_t vertex = 0; vertex < mesh.count(Location::Vertex); ++vertex) {
    std::vector<std::array<int32_t, 2>> links;
    for (const int32_t edge : mesh.table("V2E").row(vertex)) {
      if (edge >= 0)
        links.push_back({mesh.table("E2C").row(edge)[0], mesh.table("E2C").row(edge)[1]});
    }
    std::vector<Corner>& ring = cells.emplace_back();
    for (int32_t cell = links.front()[0]; !links.empty();) {
      ring.push_back({cell});
      const auto next = std::ranges::find_if(
          links, [&](const auto& link) { return link[0] == cell || link[1] == cell; });
      cell = (*next)[0] + (*next)[1] - cell;
      links.erase(next);
    }
  }
  return mesh_of(cells);
}

}  // namespace fencil::test
