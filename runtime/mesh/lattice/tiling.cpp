#include "runtime/mesh/lattice/tiling.hpp"

#include <algorithm>
#include <string>

#include "frontend/support/error.hpp"

namespace fencil::lattice {
namespace {

using Row = std::vector<LatticeMove>;

/// The sides of a tile in cyclic order, from its edges in any order.
std::vector<Tiling::Side> chain(Row edges, const std::vector<Row>& edge_nodes) {
  const auto end_of = [&](const LatticeMove& edge, int end) {
    return edge.then(unpadded(edge_nodes[edge.color])[end]);
  };
  std::vector<Tiling::Side> sides;
  LatticeMove node = end_of(edges.front(), 0);
  while (!edges.empty()) {
    const auto next = std::find_if(edges.begin(), edges.end(), [&](const LatticeMove& edge) {
      return end_of(edge, 0) == node || end_of(edge, 1) == node;
    });
    expect(next != edges.end(), "the edges of a tile form a ring");
    sides.push_back({.node = node, .edge = *next});
    node = end_of(*next, end_of(*next, 0) == node ? 1 : 0);
    edges.erase(next);
  }
  return sides;
}

void glue(std::vector<std::vector<Tiling::Side>>& tiles, Tiling::Side& side) {
  for (size_t color = 0; color < tiles.size(); ++color) {
    for (size_t k = 0; k < tiles[color].size(); ++k) {
      const Tiling::Side& twin = tiles[color][k];
      if (&twin == &side || twin.edge.color != side.edge.color) continue;
      side.across = {side.edge.di - twin.edge.di, side.edge.dj - twin.edge.dj,
                     static_cast<int>(color)};
      side.twin = static_cast<int>(k);
      side.same_direction = side.across.then(twin.node) == side.node;
    }
  }
}

}  // namespace

Tiling::Tiling(const LookupTable& lookup, const View& tiling_view) : view(tiling_view) {
  for (const Location location : kLocations) {
    colors[index_of(location)] = lookup.colors.at(std::string(name_of(location)));
  }
  for (const Row& edges : lookup.connectivities.at(view.face_edges).moves) {
    tiles.push_back(chain(unpadded(edges), lookup.connectivities.at(view.edge_nodes).moves));
  }
  degrees.resize(colors[index_of(view.node)]);
  for (std::vector<Side>& tile : tiles) {
    for (Side& side : tile) {
      glue(tiles, side);
      ++degrees[side.node.color];
    }
  }
}

bool Tiling::has_size(int sides) const {
  return std::any_of(tiles.begin(), tiles.end(), [&](const std::vector<Side>& tile) {
    return static_cast<int>(tile.size()) == sides;
  });
}

bool Tiling::has_degree(int degree) const {
  return std::find(degrees.begin(), degrees.end(), degree) != degrees.end();
}

}  // namespace fencil::lattice
