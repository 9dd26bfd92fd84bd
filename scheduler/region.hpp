// Sets of indices of any shape: what a rank needs of a field, or already has.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "scheduler/index_set.hpp"

namespace fencil {

/// start <= i < stop
struct Run {
  int64_t start = 0;
  int64_t stop = 0;

  int64_t size() const { return std::max<int64_t>(stop - start, 0); }
  bool overlaps(Run other) const {
    return std::max(start, other.start) < std::min(stop, other.stop);
  }
  auto operator<=>(const Run&) const = default;
};

/// Ascending. None is empty, and no two touch.
using Runs = std::vector<Run>;

Runs runs_of(int64_t start, int64_t stop);
/// The indices may come in any order, and more than once.
Runs runs_of(std::vector<int64_t> indices);
/// `run` starts at or after the start of the last one.
void append(Runs& runs, Run run);
Runs unite(const Runs& a, const Runs& b);
Runs intersect(const Runs& a, const Runs& b);
Runs subtract(const Runs& a, const Runs& b);
bool contains(const Runs& runs, int64_t index);
int64_t count(const Runs& runs);

/// The product of one set of runs for each dimension.
using Block = std::vector<Runs>;

Block block_of(const Box& box);
Block intersect(const Block& a, const Block& b);
bool is_empty(const Block& block);
int64_t volume(const Block& block);

/// Disjoint blocks, none empty. The same operations give the same blocks in the same order, so the
/// two ends of a message agree on the order of its elements without saying so.
class Region {
 public:
  Region() = default;
  explicit Region(Block block) { add(std::move(block)); }

  void add(Block block);
  void add(const Region& other);
  void remove(const Block& block);
  void remove(const Region& other);

  bool empty() const { return blocks_.empty(); }
  int64_t volume() const;
  std::span<const Block> blocks() const { return blocks_; }

  /// For another process on the same kind of machine.
  void encode(std::string& bytes) const;
  /// Takes it off the front of `bytes`.
  static Region decode(std::string_view& bytes);

 private:
  void add_disjoint(Block block);

  std::vector<Block> blocks_;
};

}  // namespace fencil
