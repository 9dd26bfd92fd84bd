// Sets of indices of any shape: what a rank needs of a field, or already has.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "scheduler/sets/index_set.hpp"

namespace fencil {

/// The consecutive indices start <= i < stop.
struct Run {
  int64_t start = 0;
  int64_t stop = 0;

  int64_t size() const { return std::max<int64_t>(stop - start, 0); }
  bool overlaps(Run other) const {
    return std::max(start, other.start) < std::min(stop, other.stop);
  }
  auto operator<=>(const Run&) const = default;
};

inline Run common_part(Run a, Run b) {
  return {std::max(a.start, b.start), std::min(a.stop, b.stop)};
}

/// A set of indices as runs in ascending order. No run is empty, and no two runs touch.
using Runs = std::vector<Run>;

Runs runs_of(int64_t start, int64_t stop);
/// Returns the runs that cover `indices`, which may come in any order, and more than once.
Runs runs_of(std::vector<int64_t> indices);
/// Adds `run` to `runs`. It must not start before the last run in `runs` does.
void append(Runs& runs, Run run);
Runs unite(const Runs& a, const Runs& b);
Runs intersect(const Runs& a, const Runs& b);
Runs subtract(const Runs& a, const Runs& b);
/// Moves each index by a multiple of `period.size()` into `period`, unless that is empty.
Runs wrapped(const Runs& runs, Run period);
/// Splits `runs` wherever at least `gap` indices are missing.
std::vector<Runs> clusters_of(const Runs& runs, int64_t gap);
bool contains(const Runs& runs, int64_t index);
int64_t count(const Runs& runs);

/// A product set: the Cartesian product of one set of runs for each dimension.
using ProductSet = std::vector<Runs>;

ProductSet product_of(const Box& box);
ProductSet intersect(const ProductSet& a, const ProductSet& b);
bool is_empty(const ProductSet& product);
int64_t volume(const ProductSet& product);

/// A union of disjoint product sets, none of them empty. The same operations give the same product
/// sets in the same order, so the two ends of a message agree on the order of its elements without
/// communicating.
class Region {
 public:
  Region() = default;
  explicit Region(ProductSet product) { add(std::move(product)); }

  void add(ProductSet product);
  void add(const Region& other);
  void remove(const ProductSet& product);
  void remove(const Region& other);

  bool empty() const { return products_.empty(); }
  int64_t volume() const;
  std::span<const ProductSet> products() const { return products_; }

  /// Appends the region to `bytes`, for decode() in another process on the same kind of machine.
  void encode(std::string& bytes) const;
  /// Reads an encoded region from the front of `bytes`, and advances `bytes` past it.
  static Region decode(std::string_view& bytes);

 private:
  void add_disjoint(ProductSet product);

  std::vector<ProductSet> products_;
};

}  // namespace fencil
