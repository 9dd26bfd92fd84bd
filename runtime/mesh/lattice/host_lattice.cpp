#include "runtime/mesh/lattice/host_lattice.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace fencil {
namespace {

constexpr int kMostColors = 6;
constexpr int kSamples = 64;
/// A distance between points up to this is taken to be within a row.
constexpr int64_t kNear = 3;

/// A guess at how element numbers follow from points and colors.
struct Guess {
  Lattice::Order order;
  int64_t points;
  std::array<int64_t, 3> colors;

  int64_t of(Location location) const { return colors[static_cast<size_t>(location)]; }
  int64_t element(Location location, int64_t point, int64_t color) const {
    return order == Lattice::Order::HostByPoint ? point * of(location) + color
                                                : color * points + point;
  }
  std::pair<int64_t, int64_t> point_and_color(Location location, int64_t element) const {
    if (order == Lattice::Order::HostByPoint)
      return {element / of(location), element % of(location)};
    return {element % points, element / points};
  }
};

/// The distances between points in each color's commonest row, if that is most of its sample.
std::optional<std::set<int64_t>> common_distances(const Guess& guess,
                                                  const std::vector<HostTable>& tables) {
  using Row = std::vector<std::pair<int64_t, int64_t>>;
  std::set<int64_t> distances;
  for (const auto& [table, from, to] : tables) {
    for (int64_t color = 0; color < guess.of(from); ++color) {
      std::minstd_rand random(color + 1);
      std::map<Row, int> votes;
      for (int n = 0; n < kSamples; ++n) {
        const int64_t point = static_cast<int64_t>(random()) % guess.points;
        Row row;
        for (const int32_t entry : table->row(guess.element(from, point, color))) {
          if (entry < 0) continue;
          row.push_back(guess.point_and_color(to, entry));
          row.back().first -= point;
        }
        std::ranges::sort(row);
        ++votes[std::move(row)];
      }
      const auto& [row, count] =
          *std::ranges::max_element(votes, {}, &std::pair<const Row, int>::second);
      if (2 * count <= kSamples) return std::nullopt;
      for (const auto& neighbor : row) distances.insert(std::abs(neighbor.first));
    }
  }
  return distances;
}

/// Returns a row length that divides `points` and leaves all neighbors in nearby columns.
std::optional<int64_t> pitch_for(const std::set<int64_t>& distances, int64_t points) {
  const auto far = distances.upper_bound(kNear);
  if (far == distances.end()) return std::nullopt;
  std::optional<std::pair<int64_t, int64_t>> best;
  for (int64_t pitch = std::max(*far - kNear, kNear + 1); pitch <= *far + kNear; ++pitch) {
    int64_t spread = 0;
    for (const int64_t distance : distances)
      spread = std::max(spread, std::min(distance % pitch, pitch - distance % pitch));
    if (points % pitch == 0 && spread <= 2 * kNear && (!best || spread < best->first))
      best = {spread, pitch};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

Lattice lattice_of(const Guess& guess, int64_t pitch, const std::array<int64_t, 3>& counts) {
  Lattice lattice{.lookup = {"host"},
                  .rows = guess.points / pitch,
                  .pitch = pitch,
                  .patch_rows = {0},
                  .order = guess.order};
  for (size_t n = 0; n < counts.size(); ++n) {
    if (counts[n] == 0) continue;
    lattice.lookup.colors[std::string(name_of(static_cast<Location>(n)))] =
        static_cast<int>(guess.colors[n]);
    Numbering& numbering = lattice.numberings[n];
    numbering.number.resize(counts[n]);
    std::iota(numbering.number.begin(), numbering.number.end(), 0);
    numbering.position = numbering.number;
  }
  return lattice;
}

/// Returns the guess in which the location with the fewest elements has `colors` colors.
std::optional<Guess> guess_for(const std::array<int64_t, 3>& counts, int64_t fewest, int colors) {
  Guess guess{.points = INT64_MAX};
  for (size_t n = 0; n < counts.size(); ++n) {
    if (counts[n] == 0) continue;
    guess.colors[n] = (counts[n] * colors + fewest / 2) / fewest;
    if (guess.colors[n] > kMostColors) return std::nullopt;
    guess.points = std::min(guess.points, counts[n] / guess.colors[n]);
  }
  return guess.points > 0 ? std::optional(guess) : std::nullopt;
}

}  // namespace

std::optional<Lattice> find_host_lattice(const std::vector<HostTable>& tables,
                                         const std::array<int64_t, 3>& counts) {
  int64_t fewest = INT32_MAX;
  for (const int64_t count : counts) fewest = count > 0 ? std::min(fewest, count) : fewest;
  for (int colors = 1; colors <= kMostColors && !tables.empty(); ++colors) {
    std::optional<Guess> guess = guess_for(counts, fewest, colors);
    if (!guess) continue;
    for (const Lattice::Order order : {Lattice::Order::HostByPoint, Lattice::Order::HostByColor}) {
      guess->order = order;
      const auto distances = common_distances(*guess, tables);
      const auto pitch = distances ? pitch_for(*distances, guess->points) : std::nullopt;
      if (pitch) return lattice_of(*guess, *pitch, counts);
    }
  }
  return std::nullopt;
}

}  // namespace fencil
