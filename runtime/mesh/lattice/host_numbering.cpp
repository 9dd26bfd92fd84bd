#include "runtime/mesh/lattice/host_numbering.hpp"

#include <algorithm>
#include <numeric>

namespace fencil {
namespace {

constexpr int64_t kLeastRowLength = 4;
/// The rows and columns around a strip that a usual stencil leaves to its seams.
constexpr int64_t kSeamOfStrip = 2;
/// How many places are tried for the first strip of a patch.
constexpr int64_t kStripOffsets = 8;

/// The first point of a row of a strip.
struct StripRow {
  int64_t row = 0;
  int64_t column = 0;
};

struct StripCut {
  int64_t width = 0;
  std::vector<StripRow> rows;
  /// How many points are no seam.
  int64_t inner = 0;
};

class Renumberer {
 public:
  Renumberer(const Lattice& lattice, const PerLocation<NumberRange>& movable)
      : lattice_(lattice), movable_(movable), whole_(lattice.rows * lattice.pitch) {
    for (int64_t i = 0; i < lattice.rows; ++i) {
      int32_t run = 0;
      for (int64_t j = lattice.pitch; j-- > 0;)
        whole_[i * lattice.pitch + j] = run = is_whole(i, j) ? run + 1 : 0;
    }
  }

  std::optional<PerLocation<std::vector<int32_t>>> run() const {
    StripCut best;
    const int64_t points = std::ssize(whole_) - std::ranges::count(whole_, 0);
    // Narrower strips would have too much seam, even if they held every point.
    for (int64_t width = lattice_.pitch;
         width >= kLeastRowLength && points * (width - kSeamOfStrip) > best.inner * width;
         --width) {
      StripCut strips = cut(width);
      if (!strips.rows.empty() && (best.rows.empty() || strips.inner > best.inner))
        best = std::move(strips);
    }
    if (best.rows.empty()) return std::nullopt;
    int64_t first_row = 0;
    int64_t stop_row = INT64_MAX;
    for (const Location location : kLocations) {
      const int64_t per_row = best.width * lattice_.colors(location);
      first_row = std::max(first_row, (movable_[location].first + per_row - 1) / per_row);
      stop_row = std::min(stop_row, movable_[location].stop / per_row);
    }
    if (stop_row <= first_row) return std::nullopt;
    best.rows.resize(std::min(std::ssize(best.rows), stop_row - first_row));
    PerLocation<std::vector<int32_t>> old_numbers;
    for (const Location location : kLocations)
      old_numbers[location] = old_numbers_of(location, best, first_row);
    return old_numbers;
  }

 private:
  int32_t element_at(Location location, int64_t i, int color, int64_t j) const {
    return lattice_.numbering(location).number[lattice_.spacing(location).position(i, color, j)];
  }

  bool is_movable(Location location, int32_t element) const {
    return movable_[location].first <= element && element < movable_[location].stop;
  }

  bool is_whole(int64_t i, int64_t j) const {
    for (const Location location : kLocations) {
      for (int color = 0; color < lattice_.colors(location); ++color) {
        if (!is_movable(location, element_at(location, i, color, j))) return false;
      }
    }
    return true;
  }

  StripCut cut(int64_t width) const {
    StripCut all{width};
    for (size_t patch = 0; patch < lattice_.patch_rows.size(); ++patch) {
      StripCut best;
      for (int64_t offset = 0; offset < width; offset += 1 + (width - 1) / kStripOffsets) {
        StripCut strips = cut_patch(patch, width, offset);
        if (best.rows.empty() || strips.inner > best.inner) best = std::move(strips);
      }
      std::ranges::copy(best.rows, std::back_inserter(all.rows));
      all.inner += best.inner;
    }
    return all;
  }

  StripCut cut_patch(size_t patch, int64_t width, int64_t offset) const {
    const std::vector<int64_t>& firsts = lattice_.patch_rows;
    const int64_t stop = patch + 1 < firsts.size() ? firsts[patch + 1] : lattice_.rows;
    StripCut strips{width};
    for (int64_t j = offset; j + width <= lattice_.pitch; j += width) {
      for (int64_t i = firsts[patch], height = 0; i < stop; ++i) {
        height = whole_[i * lattice_.pitch + j] >= width ? height + 1 : 0;
        if (height > 0) strips.rows.push_back({i, j});
        if (height > kSeamOfStrip) strips.inner += width - kSeamOfStrip;
      }
    }
    return strips;
  }

  std::vector<int32_t> old_numbers_of(Location location, const StripCut& strips,
                                      int64_t first_row) const {
    const Numbering& numbering = lattice_.numbering(location);
    const int colors = lattice_.colors(location);
    std::vector<int32_t> old(numbering.count());
    std::iota(old.begin(), old.end(), 0);
    std::vector<bool> is_placed(old.size());
    const int64_t first = first_row * colors * strips.width;
    int64_t stop = first;
    for (const auto [i, column] : strips.rows) {
      for (int color = 0; color < colors; ++color) {
        for (int64_t j = column; j < column + strips.width; ++j) {
          old[stop] = element_at(location, i, color, j);
          is_placed[old[stop++]] = true;
        }
      }
    }
    // The others fill the gap before the rows, and then follow them.
    int64_t next = movable_[location].first;
    for (const int32_t element : numbering.number) {
      if (!is_movable(location, element) || is_placed[element]) continue;
      if (next == first) next = stop;
      old[next++] = element;
    }
    return old;
  }

  const Lattice& lattice_;
  const PerLocation<NumberRange>& movable_;
  /// For each point, how many points from there on in its row have all their elements movable.
  std::vector<int32_t> whole_;
};

}  // namespace

std::optional<PerLocation<std::vector<int32_t>>> number_along(
    const Lattice& lattice, const PerLocation<NumberRange>& movable) {
  return Renumberer(lattice, movable).run();
}

}  // namespace fencil
