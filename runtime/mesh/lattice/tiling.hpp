// A lookup table as polygons that are glued along their sides, and the step that lays a mesh's
// faces onto them. Once one face has a pose, the poses of its neighbors follow. Here a "tile" is
// one of those polygons, and not a thread's part of a loop.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/color/lookup_table.hpp"
#include "runtime/mesh/lattice/surface.hpp"

namespace fencil::lattice {

/// How the sides of a tile map onto those of a face with as many.
struct Alignment {
  /// The face's side that the tile's side 0 falls on.
  uint8_t turn = 0;
  /// Whether the tile and the face run in opposite directions.
  bool flipped = false;

  /// The alignment that puts `tile_side` on `face_side`.
  static Alignment matching(int tile_side, int face_side, bool flipped, int size) {
    return {
        static_cast<uint8_t>(wrap(flipped ? face_side + tile_side : face_side - tile_side, size)),
        flipped};
  }
  int side(int k, int size) const { return wrap(flipped ? turn - k : turn + k, size); }
  /// The face's side that starts at the tile's corner `k`.
  int corner(int k, int size) const { return wrap(flipped ? turn - k + 1 : turn + k, size); }

  bool operator==(const Alignment&) const = default;

 private:
  static int wrap(int k, int size) {
    if (k < 0) return k + size;
    return k < size ? k : k - size;
  }
};

/// A face laid on the lattice. Positions are written as moves from the origin.
struct Pose {
  int32_t face = -1;
  LatticeMove at;
  Alignment alignment;
};

struct Tiling {
  /// Like Surface::Side, but with moves from the tile's point in place of elements.
  struct Side {
    LatticeMove node;
    LatticeMove edge;
    LatticeMove across;
    int twin = 0;
    bool same_direction = false;
  };

  /// `lookup` must be complete.
  Tiling(const LookupTable& lookup, const View& tiling_view);

  int size(int color) const { return static_cast<int>(tiles[color].size()); }
  bool has_size(int sides) const;
  bool has_degree(int degree) const;

  View view;
  /// The number of colors, by Location.
  std::array<int, 3> colors{};
  /// The sides of each tile, by face color.
  std::vector<std::vector<Side>> tiles;
  /// The number of faces around a node, by node color.
  std::vector<int> degrees;
};

/// The pose of the face beyond side `k` of the tile; none if it is absent or has the wrong shape.
inline std::optional<Pose> step(const Surface& surface, const Tiling& tiling, const Pose& pose,
                                int k) {
  const Tiling::Side& tile = tiling.tiles[pose.at.color][k];
  const Surface::Side& side =
      surface.side(pose.face, pose.alignment.side(k, tiling.size(pose.at.color)));
  const int size = tiling.size(tile.across.color);
  if (side.across < 0 || surface.size(side.across) != size) return std::nullopt;
  const bool flipped = pose.alignment.flipped != (tile.same_direction != side.same_direction);
  return Pose{side.across, pose.at.then(tile.across),
              Alignment::matching(tile.twin, side.twin, flipped, size)};
}

/// Calls `visit(location, element, position)` for a face and for each of its edges and nodes.
template <typename Visit>
void for_each_element(const Surface& surface, const Tiling& tiling, const Pose& pose,
                      const Visit& visit) {
  visit(tiling.view.face, pose.face, pose.at);
  const int size = tiling.size(pose.at.color);
  for (int k = 0; k < size; ++k) {
    const Tiling::Side& tile = tiling.tiles[pose.at.color][k];
    visit(Location::Edge, surface.side(pose.face, pose.alignment.side(k, size)).edge,
          pose.at.then(tile.edge));
    visit(tiling.view.node, surface.side(pose.face, pose.alignment.corner(k, size)).node,
          pose.at.then(tile.node));
  }
}

}  // namespace fencil::lattice
