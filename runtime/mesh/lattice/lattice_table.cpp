#include "runtime/mesh/lattice/lattice_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <span>
#include <utility>

#include "frontend/support/error.hpp"

namespace fencil {
namespace {

using Pattern = std::vector<LatticeMove>;

/// About how many elements of a color vote on its pattern. All are checked against the winner.
constexpr int64_t kVoters = 2048;

/// The part of one location's storage that is rows x colors x pitch.
struct Grid {
  int64_t rows;
  int64_t colors;
  int64_t pitch;
  Spacing spacing;

  Grid(const Lattice& lattice, Location location)
      : rows(lattice.rows),
        colors(lattice.colors(location)),
        pitch(lattice.pitch),
        spacing(lattice.spacing(location)) {}

  int64_t size() const { return rows * colors * pitch; }
  int64_t position(int64_t i, int64_t color, int64_t j) const {
    return spacing.position(i, color, j);
  }
  LatticeMove point(int64_t position) const {
    return {static_cast<int>(position / spacing.row % rows),
            static_cast<int>(position / spacing.column % pitch),
            static_cast<int>(position / spacing.color % colors)};
  }
};

Table to_storage_order(const std::string& name, const Table& table, const Numbering& sources,
                       const Numbering& targets) {
  if (table.width > 0 && table.rows() != sources.count()) {
    fail("{} has {} rows, but the mesh has {} elements for them", name, table.rows(),
         sources.count());
  }
  Table stored{table.width,
               std::vector<int32_t>(sources.storage_size() * table.width, Table::kMissing)};
  for (int64_t element = 0; element < table.rows(); ++element) {
    int32_t* out = stored.row(sources.position[element]).data();
    for (const int32_t neighbor : table.row(element)) {
      if (neighbor >= targets.count()) {
        fail("row {} of {} names element {}, but there are only {}", element, name, neighbor,
             targets.count());
      }
      *out++ = neighbor < 0 ? Table::kMissing : targets.position[neighbor];
    }
  }
  return stored;
}

/// Finds the moves from `here` to its neighbors. Returns false if one is off the lattice or far
/// away.
bool find_pattern(const LatticeMove& here, std::span<const int32_t> neighbors, const Grid& to,
                  Pattern& pattern) {
  for (size_t slot = 0; slot < neighbors.size(); ++slot) {
    pattern[slot] = {};
    if (neighbors[slot] < 0) continue;
    if (neighbors[slot] >= to.size()) return false;
    const LatticeMove there = to.point(neighbors[slot]);
    pattern[slot] = {there.di - here.di, there.dj - here.dj, there.color};
    if (std::max(std::abs(pattern[slot].di), std::abs(pattern[slot].dj)) > LatticeMove::kMaxReach)
      return false;
  }
  return true;
}

/// The positions of a color: all of them, or a sample that follows no stride.
std::vector<int64_t> voters(const Grid& from, int color) {
  std::vector<int64_t> positions;
  const int64_t points = from.rows * from.pitch;
  const int64_t gaps = 2 * (points / kVoters) + 1;
  std::minstd_rand random(color + 1);
  for (int64_t point = 0; point < points; point += 1 + static_cast<int64_t>(random()) % gaps)
    positions.push_back(from.position(point / from.pitch, color, point % from.pitch));
  return positions;
}

/// How many of a color's voters have each pattern, over all processes.
std::map<Pattern, int> count_votes(const Table& stored, const Grid& from, const Grid& to, int color,
                                   const HeldRows& held) {
  std::map<Pattern, int> counts;
  Pattern pattern(stored.width);
  auto last = counts.end();
  for (const int64_t position : voters(from, color)) {
    const int64_t row = held.own_row(position);
    if (row < 0 || !find_pattern(from.point(position), stored.row(row), to, pattern)) continue;
    if (last == counts.end() || last->first != pattern) last = counts.try_emplace(pattern).first;
    ++last->second;
  }
  std::vector<int64_t> words;
  for (const auto& [moves, count] : std::exchange(counts, {})) {
    for (const LatticeMove& move : moves) words.insert(words.end(), {move.di, move.dj, move.color});
    words.push_back(count);
  }
  words = held.pooled(std::move(words));
  auto word = words.begin();
  const auto next = [&] { return static_cast<int>(*word++); };
  while (word != words.end()) {
    for (LatticeMove& move : pattern) move = {next(), next(), next()};
    counts[pattern] += next();
  }
  return counts;
}

int reach_of(const Pattern& pattern) {
  int reach = 0;
  for (const LatticeMove& move : pattern) reach += std::abs(move.di) + std::abs(move.dj);
  return reach;
}

/// The commonest set of moves in its commonest order; all padding if no element has a pattern.
Pattern commonest_pattern(const std::map<Pattern, int>& counts, int width) {
  struct Votes {
    int total = 0;
    std::map<Pattern, int> orders;
  };
  std::map<Pattern, Votes> sets;
  for (const auto& [order, count] : counts) {
    Pattern set = order;
    std::sort(set.begin(), set.end());
    Votes& votes = sets[std::move(set)];
    votes.total += count;
    votes.orders[order] = count;
  }
  if (sets.empty()) return Pattern(width);
  // On a tiny mesh a seam can be as common as the interior, but its moves are longer.
  const auto set = std::max_element(sets.begin(), sets.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second.total, -reach_of(a.first)) <
           std::pair(b.second.total, -reach_of(b.first));
  });
  const std::map<Pattern, int>& orders = set->second.orders;
  return std::max_element(orders.begin(), orders.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

/// Returns the user's moves for this table, resized to its width, or none if they cannot fit it.
std::vector<Pattern> custom_patterns(const Lattice& lattice, const std::string& name,
                                     const Grid& from, const Grid& to, size_t width) {
  const auto entry = lattice.lookup.connectivities.find(name);
  if (!lattice.custom || entry == lattice.lookup.connectivities.end() || entry->second.derived ||
      std::cmp_not_equal(entry->second.moves.size(), from.colors)) {
    return {};
  }
  std::vector<Pattern> patterns = entry->second.moves;
  for (Pattern& pattern : patterns) {
    for (size_t slot = 0; slot < pattern.size(); ++slot) {
      if (pattern[slot].color >= to.colors) return {};
      if (slot >= width && !pattern[slot].is_padding()) return {};
    }
    pattern.resize(width);
  }
  return patterns;
}

/// Compares elements with their color's pattern, and records the outcome in a LatticeTable.
class Checker {
 public:
  Checker(LatticeTable& result, ConnectivityLookup& lookup, const Grid& from, const Grid& to)
      : result_(result),
        lookup_(lookup),
        from_(from),
        to_(to),
        width_(result.table.width),
        is_order_given_(!lookup.follows.empty()) {}

  void check(int64_t row, int64_t position) {
    const LatticeMove here = from_.point(position);
    for (int slot = 0; slot < width_; ++slot) {
      const LatticeMove there = here.then(lookup_.moves[here.color][slot]);
      expected_[slot] = Table::kMissing;
      if (there.is_padding()) continue;
      if (there.di < 0 || there.di >= to_.rows || there.dj < 0 || there.dj >= to_.pitch) return;
      expected_[slot] = to_.position(there.di, there.color, there.dj);
    }
    if (is_order_given_ ? fits_as_ordered(row, expected_)
                        : match(result_.table.row(row), expected_))
      record(row, here.color);
  }

  /// Adds what the other processes have found. Returns whether any element is regular.
  bool pool(const HeldRows& held) {
    std::vector<int64_t> own = {result_.lattice_slot.empty() ? 0 : 1};
    for (const std::vector<uint64_t>& slots : lookup_.lattice_slots)
      own.insert(own.end(), slots.begin(), slots.end());
    const std::vector<int64_t> all = held.pooled(own);
    for (size_t n = 0; n < all.size(); ++n) own[n % own.size()] |= all[n];
    if (own[0] != 0 && result_.lattice_slot.empty()) start_reordering();
    for (size_t n = 1; n < own.size(); ++n)
      lookup_.lattice_slots[(n - 1) / width_][(n - 1) % width_] = own[n];
    return std::any_of(own.begin() + 1, own.end(), std::identity());
  }

 private:
  using Row = std::array<int64_t, ConnectivityLookup::kMaxWidth>;

  /// Pairs the file's slots with lattice slots, in `slots_`. A slot that is right as it is stays,
  /// so that repeated neighbors and padding cause no needless reordering.
  bool match(std::span<const int32_t> neighbors, const Row& expected) {
    uint64_t misplaced = 0;
    for (int slot = 0; slot < width_; ++slot) {
      slots_[slot] = static_cast<uint8_t>(slot);
      misplaced |= static_cast<uint64_t>(neighbors[slot] != expected[slot]) << slot;
    }
    in_order_ = misplaced == 0;
    uint64_t unused = misplaced;
    for (; misplaced != 0; misplaced &= misplaced - 1) {
      const int slot = std::countr_zero(misplaced);
      uint64_t left = unused;
      while (left != 0 && expected[std::countr_zero(left)] != neighbors[slot]) left &= left - 1;
      if (left == 0) return false;
      slots_[slot] = static_cast<uint8_t>(std::countr_zero(left));
      unused &= ~(uint64_t{1} << slots_[slot]);
    }
    return true;
  }

  /// Like match(), for a row whose lattice order is settled already.
  bool fits_as_ordered(int64_t position, const Row& expected) {
    const bool is_permuted = !result_.lattice_slot.empty();
    for (int slot = 0; slot < width_; ++slot) {
      slots_[slot] = is_permuted ? result_.lattice_slot[position * width_ + slot] : slot;
      if (result_.table.row(position)[slot] != expected[slots_[slot]]) return false;
    }
    return true;
  }

  void record(int64_t position, int color) {
    result_.regular[position] = 1;
    if (!in_order_ && result_.lattice_slot.empty()) start_reordering();
    std::vector<uint64_t>& seen = lookup_.lattice_slots[color];
    for (int slot = 0; slot < width_; ++slot) seen[slot] |= uint64_t{1} << slots_[slot];
    if (in_order_) return;
    const int64_t row = position * width_;
    for (int slot = 0; slot < width_; ++slot) {
      result_.ordered.entries[row + slots_[slot]] = result_.table.entries[row + slot];
      result_.lattice_slot[row + slot] = slots_[slot];
      result_.file_slot[row + slots_[slot]] = static_cast<uint8_t>(slot);
    }
  }

  void start_reordering() {
    result_.ordered = result_.table;
    std::vector<uint8_t>& slots = result_.lattice_slot;
    slots.resize(result_.table.entries.size());
    for (auto row = slots.begin(); row != slots.end(); row += width_) {
      std::iota(row, row + width_, uint8_t{0});
    }
    result_.file_slot = slots;
  }

  LatticeTable& result_;
  ConnectivityLookup& lookup_;
  Grid from_;
  Grid to_;
  int width_;
  bool is_order_given_;
  std::array<uint8_t, ConnectivityLookup::kMaxWidth> slots_{};
  bool in_order_ = true;
  Row expected_{};
};

/// Permutes each row of `follower` as that of `leader` is permuted.
void adopt_order(LatticeTable& follower, const LatticeTable& leader) {
  if (leader.lattice_slot.empty()) return;
  follower.lattice_slot = leader.lattice_slot;
  follower.file_slot = leader.file_slot;
  follower.ordered = follower.table;
  const std::vector<int32_t>& entries = follower.table.entries;
  for (size_t row = 0, width = follower.table.width; row < entries.size(); row += width) {
    for (size_t n = row; n < row + width; ++n)
      follower.ordered.entries[n] = entries[row + leader.file_slot[n]];
  }
}

}  // namespace

LatticeTable check_table(const Lattice& lattice, const std::string& name, Location from,
                         Location to, const Table& table, const LatticeTable* leader) {
  const Numbering& sources = lattice.numbering(from);
  const auto unless_hole = [&](int64_t at) { return sources.number[at] < 0 ? -1 : at; };
  return check_rows(lattice, name, from, to,
                    {to_storage_order(name, table, sources, lattice.numbering(to)), unless_hole,
                     unless_hole, std::identity()},
                    leader);
}

LatticeTable check_rows(const Lattice& lattice, const std::string& name, Location from, Location to,
                        HeldRows held, const LatticeTable* leader) {
  LatticeTable result{.name = name, .table = std::move(held.table)};
  const Table& table = result.table;
  if (table.width == 0 || table.width > ConnectivityLookup::kMaxWidth) return result;

  const Grid from_grid(lattice, from);
  const Grid to_grid(lattice, to);
  ConnectivityLookup lookup{.moves =
                                custom_patterns(lattice, name, from_grid, to_grid, table.width)};
  if (leader && leader->lookup && lookup.moves.empty()) {
    lookup.follows = leader->name;
    adopt_order(result, *leader);
  }
  const Table& voting = result.lattice_slot.empty() ? result.table : result.ordered;
  for (auto color = static_cast<int>(lookup.moves.size()); color < from_grid.colors; ++color) {
    lookup.moves.push_back(
        commonest_pattern(count_votes(voting, from_grid, to_grid, color, held), table.width));
  }
  lookup.lattice_slots.assign(from_grid.colors, std::vector<uint64_t>(table.width));
  result.regular.resize(table.rows());
  Checker checker(result, lookup, from_grid, to_grid);
  for (int64_t row = 0, rows = table.rows(); row < rows; ++row) {
    const int64_t position = held.position_of(row);
    if (position >= 0 && position < from_grid.size()) checker.check(row, position);
  }

  if (!checker.pool(held)) return {name, std::move(result.table)};
  if (result.lattice_slot.empty()) lookup.lattice_slots.clear();
  for (std::vector<uint64_t>& slots : lookup.lattice_slots) {
    // A color with no regular element is said to be in lattice order.
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      if (slots[slot] == 0) slots[slot] = uint64_t{1} << slot;
    }
  }
  result.lookup = std::move(lookup);
  return result;
}

void note_source_slots(const Lattice& lattice, Location from, std::span<const uint8_t> slots,
                       const Pooling& pooled, LatticeTable& checked) {
  const Grid grid(lattice, from);
  const int64_t width = checked.table.width;
  std::vector<int64_t> seen(grid.colors * width);
  for (int64_t row = 0; row < std::ssize(checked.regular); ++row) {
    if (!checked.regular[row]) continue;
    int64_t* of_color = &seen[grid.point(row).color * width];
    for (int64_t slot = 0, n = row * width; slot < width; ++slot, ++n) {
      of_color[checked.lattice_slot.empty() ? slot : checked.lattice_slot[n]] |=
          static_cast<int64_t>(uint64_t{1} << slots[n]);
    }
  }
  std::vector<std::vector<uint64_t>> found(grid.colors, std::vector<uint64_t>(width));
  const std::vector<int64_t> all = pooled(seen);
  for (size_t n = 0; n < all.size(); ++n) found[n / width % grid.colors][n % width] |= all[n];
  if (checked.lookup) checked.lookup->source_slots = std::move(found);
}

}  // namespace fencil
