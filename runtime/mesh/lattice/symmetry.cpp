#include "runtime/mesh/lattice/symmetry.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace fencil::lattice {
namespace {

/// One tile of a color, and where the symmetry on trial takes it.
struct Match {
  LatticeMove source;
  LatticeMove image;
  Alignment alignment;
};

/// A walk that returns to its color, and the walk's image.
struct Loop {
  Offset source;
  Offset image;
};

/// Spreads `first` to every color. Empty if two ways to a color disagree about its image.
std::vector<Match> spread(const Tiling& tiling, const Match& first, std::vector<Loop>& loops) {
  std::vector<Match> matches(tiling.tiles.size());
  matches[0] = first;
  std::vector<int> queue = {0};
  for (size_t next = 0; next < queue.size(); ++next) {
    const Match here = matches[queue[next]];
    const int size = tiling.size(here.source.color);
    for (int k = 0; k < size; ++k) {
      const Tiling::Side& from = tiling.tiles[here.source.color][k];
      const Tiling::Side& to = tiling.tiles[here.image.color][here.alignment.side(k, size)];
      if (tiling.size(from.across.color) != tiling.size(to.across.color)) return {};
      const bool flipped = here.alignment.flipped != (from.same_direction != to.same_direction);
      const Match beyond{
          here.source.then(from.across), here.image.then(to.across),
          Alignment::matching(from.twin, to.twin, flipped, tiling.size(to.across.color))};
      Match& known = matches[beyond.source.color];
      if (known.source.is_padding()) {
        known = beyond;
        queue.push_back(beyond.source.color);
      }
      if (known.image.color != beyond.image.color || known.alignment != beyond.alignment) return {};
      loops.push_back({point_of(beyond.source) - point_of(known.source),
                       point_of(beyond.image) - point_of(known.image)});
    }
  }
  return matches;
}

/// The matrix that two independent loops ask for, rounded to integers.
std::array<Offset, 2> solve(const std::vector<Loop>& loops) {
  for (const Loop& a : loops) {
    for (const Loop& b : loops) {
      const int64_t det = cross(a.source, b.source);
      if (det == 0) continue;
      const Offset of_i = a.image * b.source.j - b.image * a.source.j;
      const Offset of_j = b.image * a.source.i - a.image * b.source.i;
      return {Offset{of_i.i / det, of_j.i / det}, Offset{of_i.j / det, of_j.j / det}};
    }
  }
  return {};
}

std::optional<Symmetry> extend(const Tiling& tiling, const Match& first) {
  std::vector<Loop> loops;
  const std::vector<Match> matches = spread(tiling, first, loops);
  if (matches.empty()) return std::nullopt;
  Symmetry symmetry{.matrix = solve(loops)};
  const auto fits = [&](const Loop& loop) { return symmetry.apply(loop.source) == loop.image; };
  if (!std::all_of(loops.begin(), loops.end(), fits)) return std::nullopt;

  for (size_t location = 0; location < 3; ++location) {
    symmetry.images[location].resize(tiling.colors[location]);
  }
  const auto record = [&](Location location, const LatticeMove& source, const LatticeMove& image) {
    const Offset shift = point_of(image) - symmetry.apply(point_of(source));
    symmetry.images[index_of(location)][source.color] = {static_cast<int>(shift.i),
                                                         static_cast<int>(shift.j), image.color};
  };
  for (const Match& match : matches) {
    symmetry.alignments.push_back(match.alignment);
    record(tiling.view.face, match.source, match.image);
    const std::vector<Tiling::Side>& from = tiling.tiles[match.source.color];
    const std::vector<Tiling::Side>& to = tiling.tiles[match.image.color];
    const int size = tiling.size(match.source.color);
    for (int k = 0; k < size; ++k) {
      record(Location::Edge, match.source.then(from[k].edge),
             match.image.then(to[match.alignment.side(k, size)].edge));
      record(tiling.view.node, match.source.then(from[k].node),
             match.image.then(to[match.alignment.corner(k, size)].node));
    }
  }
  return symmetry;
}

}  // namespace

std::vector<Symmetry> find_symmetries(const Tiling& tiling) {
  std::vector<Symmetry> symmetries;
  for (int color = 0; std::cmp_less(color, tiling.tiles.size()); ++color) {
    if (tiling.size(color) != tiling.size(0)) continue;
    for (int turn = 0; turn < tiling.size(0); ++turn) {
      for (const bool flipped : {false, true}) {
        const Match first{{0, 0, 0}, {0, 0, color}, {static_cast<uint8_t>(turn), flipped}};
        if (auto symmetry = extend(tiling, first)) symmetries.push_back(std::move(*symmetry));
      }
    }
  }
  return symmetries;
}

}  // namespace fencil::lattice
