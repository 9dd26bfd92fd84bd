#include "runtime/mesh/lattice/host_lattice.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace fencil {
namespace {

constexpr int kMostColors = 6;
constexpr int kSamples = 128;
constexpr int kMajority = kSamples / 2 + 1;
/// Of a small limited area, the boundary zones and the seams may be the greater part.
constexpr int kFewestVotes = kSamples / 6;
/// Among fewer points, any one would be drawn often enough to pass for a pattern.
constexpr int64_t kFewestPoints = 16;
constexpr int64_t kLongestRow = 1 << 14;
/// A distance between points up to this is taken to be within a row.
constexpr int64_t kNear = 3;

/// A guess at how element numbers follow from points and colors.
struct Guess {
  Lattice::Order order;
  int64_t points;
  std::array<int64_t, 3> colors;
  /// Only a numbering by row needs this in advance.
  int64_t pitch;
  /// The fewest votes for the commonest row of any color, up to a majority.
  int votes;
  /// The most columns between an element and its neighbors.
  int64_t spread;

  int64_t of(Location location) const { return colors[static_cast<size_t>(location)]; }
  /// How many consecutive elements have one color.
  int64_t run() const {
    if (order == Lattice::Order::HostByPoint) return 1;
    return order == Lattice::Order::HostByRow ? pitch : points;
  }
  int64_t element(Location location, int64_t point, int64_t color) const {
    return (point / run() * of(location) + color) * run() + point % run();
  }
  std::pair<int64_t, int64_t> point_and_color(Location location, int64_t element) const {
    return {element / run() / of(location) * run() + element % run(),
            element / run() % of(location)};
  }
};

/// Returns the distances between points in each color's commonest row, and counts the votes.
std::set<int64_t> common_distances(Guess& guess, const std::vector<HostTable>& tables) {
  using Row = std::vector<std::pair<int64_t, int64_t>>;
  std::set<int64_t> distances;
  guess.votes = kMajority;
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
      guess.votes = std::min(guess.votes, count);
      if (count < kFewestVotes) return {};
      for (const auto& neighbor : row) distances.insert(std::abs(neighbor.first));
    }
  }
  return distances;
}

/// Completes the guess with a row length that divides its points and leaves all neighbors in nearby
/// columns, if there is one.
std::optional<Guess> tested(Guess guess, const std::vector<HostTable>& tables) {
  const std::set<int64_t> distances = common_distances(guess, tables);
  const auto far = distances.upper_bound(kNear);
  if (far == distances.end()) return std::nullopt;
  const bool is_given = guess.pitch != 0;
  const int64_t last = is_given ? guess.pitch : *far + kNear;
  std::optional<Guess> best;
  for (guess.pitch = is_given ? last : std::max(*far - kNear, kNear + 1); guess.pitch <= last;
       ++guess.pitch) {
    guess.spread = 0;
    for (const int64_t distance : distances) {
      const int64_t columns = distance % guess.pitch;
      guess.spread = std::max(guess.spread, std::min(columns, guess.pitch - columns));
    }
    if (guess.points % guess.pitch == 0 && guess.spread <= 2 * kNear &&
        (!best || guess.spread < best->spread))
      best = guess;
  }
  return best;
}

/// The usual length of a run in which each element's neighbors follow those of the one before. In a
/// numbering by row, that is a row without its seams.
int64_t usual_run(const Table& table) {
  std::vector<int32_t> next(table.width);
  const auto continues = [&](int64_t element) {
    // On a view that computes its entries, libstdc++'s is_permutation reads a dead temporary.
    std::ranges::transform(table.row(element - 1), next.begin(),
                           [](int32_t entry) { return entry < 0 ? entry : entry + 1; });
    return std::ranges::is_permutation(next, table.row(element));
  };
  std::minstd_rand random(1);
  std::map<int64_t, int> votes = {{0, 0}};
  for (int n = 0; n < kSamples / 4; ++n) {
    int64_t first = static_cast<int64_t>(random()) % table.rows();
    int64_t stop = first + 1;
    while (first > 0 && stop - first < kLongestRow && continues(first)) --first;
    while (stop < table.rows() && stop - first < kLongestRow && continues(stop)) ++stop;
    if (stop - first > 1) ++votes[stop - first];
  }
  return std::ranges::max_element(votes, {}, &std::pair<const int64_t, int>::second)->first;
}

Lattice lattice_of(const Guess& guess, const std::array<int64_t, 3>& counts) {
  Lattice lattice{.lookup = {"host"},
                  .rows = guess.points / guess.pitch,
                  .pitch = guess.pitch,
                  .patch_rows = {0},
                  .order = guess.order};
  for (size_t n = 0; n < counts.size(); ++n) {
    if (counts[n] == 0) continue;
    lattice.lookup.colors[std::string(name_of(static_cast<Location>(n)))] =
        static_cast<int>(guess.colors[n]);
    lattice.numberings[n] = Numbering::of(numbers_from(0, counts[n]), counts[n]);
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
                                         const std::array<int64_t, 3>& counts,
                                         const std::array<int64_t, 3>& leading) {
  int64_t fewest = INT32_MAX;
  for (size_t n = 0; n < counts.size(); ++n) {
    if (counts[n] > 0 && leading[n] == 0) return std::nullopt;
  }
  for (const int64_t count : leading) fewest = count > 0 ? std::min(fewest, count) : fewest;
  std::vector<Guess> guesses;
  for (int colors = 1; colors <= kMostColors && !tables.empty(); ++colors) {
    if (const std::optional<Guess> guess = guess_for(leading, fewest, colors))
      guesses.push_back(*guess);
  }
  std::optional<Guess> best;
  const auto test = [&](Guess guess, Lattice::Order order, int64_t pitch) {
    guess.order = order;
    guess.pitch = pitch;
    if (pitch != 0) guess.points -= guess.points % pitch;
    const std::optional<Guess> found =
        guess.points >= kFewestPoints ? tested(guess, tables) : std::nullopt;
    const auto merit = [](const Guess& g) { return std::pair(g.votes, -g.spread); };
    if (found && (!best || merit(*found) > merit(*best))) best = found;
  };
  const auto is_settled = [&] { return best && best->votes == kMajority; };
  for (const Guess& guess : guesses) {
    if (!is_settled()) test(guess, Lattice::Order::HostByPoint, 0);
    if (!is_settled()) test(guess, Lattice::Order::HostByColor, 0);
  }
  const int64_t run = guesses.empty() || is_settled() ? 0 : usual_run(*tables[0].table);
  for (const Guess& guess : guesses) {
    if (run == 0 || is_settled()) break;
    for (int64_t pitch = std::max(run, kNear + 1); pitch <= run + 2 * kNear; ++pitch)
      test(guess, Lattice::Order::HostByRow, pitch);
  }
  return best ? std::optional(lattice_of(*best, counts)) : std::nullopt;
}

}  // namespace fencil
