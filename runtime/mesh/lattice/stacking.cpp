#include "runtime/mesh/lattice/stacking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

namespace fencil::lattice {
namespace {

/// Strips narrower than this would be mostly seam.
constexpr int64_t kLeastStripWidth = 16;
/// Holes that any mesh may have on top of its share, since the rim of a tiny one is most of it.
constexpr int64_t kFreeHoles = 256;

constexpr int64_t kConflictingPitch = 64;
/// A whole cache line of float64, so that rows stay aligned.
constexpr int64_t kPitchPadding = 8;

/// Where the rows of one patch go when it is cut into strips of one pitch.
struct Strips {
  Box box;
  /// By strip, then by row of the box: the row in storage, or -1 where the strip is empty.
  std::vector<int64_t> rows;

  size_t slot(const LatticeMove& at, int64_t pitch) const {
    const int64_t column = at.dj - box.low.j;
    return (column < pitch ? 0 : column / pitch * box.rows()) + at.di - box.low.i;
  }
};

Box box_of(const Patch& patch) {
  Box box;
  for (const std::vector<Site>& sites : patch.sites) {
    for (const Site& site : sites) box.add(point_of(site.at));
  }
  return box;
}

/// Fills in `strips`, and the lattice's rows and patch_rows, for its pitch.
void assign_rows(const std::vector<Patch>& patches, std::vector<Strips>& strips, Lattice& lattice) {
  lattice.rows = 0;
  lattice.patch_rows.clear();
  for (size_t index = 0; index < patches.size(); ++index) {
    Strips& cut = strips[index];
    cut.rows.assign((cut.box.columns() + lattice.pitch - 1) / lattice.pitch * cut.box.rows(), -1);
    for (const std::vector<Site>& sites : patches[index].sites) {
      for (const Site& site : sites) cut.rows[cut.slot(site.at, lattice.pitch)] = 0;
    }
    for (size_t slot = 0; slot < cut.rows.size(); ++slot) {
      if (cut.rows[slot] < 0) continue;
      if (slot % cut.box.rows() == 0 || cut.rows[slot - 1] < 0) {
        lattice.patch_rows.push_back(lattice.rows);
      }
      cut.rows[slot] = lattice.rows++;
    }
  }
}

Numbering number_elements(const Lattice& lattice, int64_t strip_width, Location location,
                          int64_t count, const std::vector<Patch>& patches,
                          const std::vector<Strips>& strips) {
  const int colors = lattice.colors(location);
  std::vector<int32_t> positions(count, -1);
  std::vector<int32_t> numbers(lattice.rows * colors * lattice.pitch, -1);
  for (size_t index = 0; index < patches.size(); ++index) {
    const Strips& cut = strips[index];
    for (const Site& site : patches[index].sites[index_of(location)]) {
      const int64_t row = cut.rows[cut.slot(site.at, strip_width)];
      const int64_t column = (site.at.dj - cut.box.low.j) % strip_width;
      const int64_t position = (row * colors + site.at.color) * lattice.pitch + column;
      if (numbers[position] >= 0) continue;
      numbers[position] = site.element;
      positions[site.element] = static_cast<int32_t>(position);
    }
  }
  for (int32_t element = 0; element < count; ++element) {
    if (positions[element] >= 0) continue;
    positions[element] = static_cast<int32_t>(numbers.size());
    numbers.push_back(element);
  }
  return {PositionMap(std::move(positions)), std::move(numbers)};
}

}  // namespace

int64_t padded_pitch(int64_t columns) {
  // Rows that lie a large power of two apart would compete for a few sets of the cache.
  const bool conflicts = columns >= 2 * kConflictingPitch && columns % kConflictingPitch == 0;
  return conflicts ? columns + kPitchPadding : columns;
}

Discovery stack_patches(const Mesh& mesh, const LookupTable& lookup,
                        const std::vector<Patch>& patches) {
  Lattice lattice{.lookup = lookup};
  int64_t elements = 0;
  int64_t per_point = 0;
  for (const Location location : kLocations) {
    elements += mesh.count(location);
    per_point += lattice.colors(location);
  }
  int64_t placed = 0;
  int64_t widest = 0;
  int64_t box_rows = 0;
  std::vector<Strips> strips;
  for (const Patch& patch : patches) {
    placed += patch.size();
    strips.push_back({box_of(patch)});
    widest = std::max(widest, strips.back().box.columns());
    box_rows += strips.back().box.rows();
  }
  if (2 * placed <= elements) {
    return {.reason = fmt::format("only {} of the mesh's {} elements lie in regular patches of {}",
                                  placed, elements, lookup.name)};
  }

  const auto storage = [&] { return lattice.rows * lattice.pitch * per_point + elements - placed; };
  int64_t least_storage = std::numeric_limits<int64_t>::max();
  for (int64_t pieces = 1;; pieces += (pieces + 1) / 2) {
    lattice.pitch = (widest + pieces - 1) / pieces;
    // The second bound keeps the lists of rows small for a long thread that crosses its box.
    if (pieces > 1 && (lattice.pitch < kLeastStripWidth || pieces * box_rows > 4 * elements)) {
      return {.reason = fmt::format(
                  "the mesh is too thin or ragged: on a lattice of {}, holes would make its "
                  "fields {:.1f} times as large",
                  lookup.name, static_cast<double>(least_storage) / static_cast<double>(elements))};
    }
    assign_rows(patches, strips, lattice);
    if (storage() <= 2 * elements + kFreeHoles) break;
    least_storage = std::min(least_storage, storage());
  }

  const int64_t strip_width = std::exchange(lattice.pitch, padded_pitch(lattice.pitch));

  for (const Location location : kLocations) {
    const int64_t count = mesh.count(location);
    if (lattice.rows * lattice.pitch * lattice.colors(location) + count >
        std::numeric_limits<int32_t>::max()) {
      return {.reason =
                  "with its holes the mesh would have more positions than 32 bits can number"};
    }
    lattice.numberings[index_of(location)] =
        number_elements(lattice, strip_width, location, count, patches, strips);
  }
  return {.lattice = std::move(lattice)};
}

}  // namespace fencil::lattice
