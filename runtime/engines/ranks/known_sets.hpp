// The sets of indices that preparing a statement has come across, and how each was made.
//
// Following a table takes time in proportion to the mesh. When only a Cartesian bound has moved,
// the sets of elements are the same as before, and so are found here.
#pragma once

#include <map>
#include <unordered_map>

#include "frontend/support/hash.hpp"
#include "scheduler/sets/region.hpp"

namespace fencil {

class KnownSets {
 public:
  /// Equal sets have equal ids.
  using Id = int;
  enum class Operation : uint8_t { Unite, Intersect, Subtract, Neighbors, Move, Erode };

  KnownSets() = default;
  KnownSets(const KnownSets&) = delete;
  KnownSets& operator=(const KnownSets&) = delete;

  /// The runs are copied, or moved, only if they are new.
  template <typename Given>
  Id intern(Given&& runs) {
    const auto [entry, is_new] =
        ids_.try_emplace(std::forward<Given>(runs), static_cast<Id>(sets_.size()));
    if (is_new) {
      sets_.push_back(&entry->first);
      size_ += kSizeOfEntry + std::ssize(entry->first);
    }
    return entry->second;
  }
  const Runs& operator[](Id id) const { return *sets_[id]; }

  /// Returns the result of `make`, which runs once for each operation and its `arguments`.
  template <typename Make>
  Id remembered(Operation operation, std::vector<int64_t> arguments, const Make& make) {
    arguments.push_back(static_cast<int64_t>(operation));
    if (const auto found = made_.find(arguments); found != made_.end()) return found->second;
    const Id id = intern(make());
    size_ += kSizeOfEntry;
    return made_[std::move(arguments)] = id;
  }

  Id united(Id a, Id b);
  Id intersected(Id a, Id b);
  Id subtracted(Id a, Id b);

  /// Counts the calls of end_round(). An operation that depends on scalars has this among its
  /// arguments, since they may change from round to round.
  int64_t round() const { return round_; }
  /// Ends a preparation, after which no id is valid. It forgets all sets after the first round,
  /// since most statements are prepared only once, and whenever old sets have piled up.
  void end_round();

  /// How many mesh elements have been gone through to make the sets. Those who do so count them.
  int64_t elements_visited = 0;

 private:
  /// Sizes count runs, and an entry of a map takes about as much memory as this many.
  static constexpr int64_t kSizeOfEntry = 8;

  std::map<Runs, Id> ids_;
  std::vector<const Runs*> sets_;
  std::unordered_map<std::vector<int64_t>, Id, WordsHash> made_;
  int64_t round_ = 0;
  int64_t size_ = 0;
  int64_t size_before_round_ = 0;
  /// The most that any round has added.
  int64_t most_growth_ = 0;
};

}  // namespace fencil
