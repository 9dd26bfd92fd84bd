// Divides a segment's elements between the colorized kernels and those that read tables.
#pragma once

#include "jit/plan/plan.hpp"
#include "runtime/engines/compiled/recent_values.hpp"
#include "runtime/run/environment.hpp"

namespace fencil {

/// Lattice points, as runs of columns in each row.
struct RowSpans {
  struct Span {
    int32_t start;
    int32_t stop;
    bool operator==(const Span&) const = default;
  };

  /// Row i has the spans from first[i] up to first[i + 1].
  std::vector<int64_t> first;
  std::vector<Span> spans;
  /// The smallest ranges that hold all spans.
  Range rows;
  Range columns;

  std::span<const Span> of(int64_t row) const {
    return std::span(spans).subspan(first[row], first[row + 1] - first[row]);
  }
  bool operator==(const RowSpans&) const = default;
};

/// The elements of a segment, as points of the lattice and a rest.
struct ElementSplit {
  RowSpans lattice;
  /// The number of elements at those points.
  int64_t on_lattice = 0;
  /// The storage positions of the other elements. They ascend, unless they are in_patches().
  std::vector<int32_t> rest;

  bool operator==(const ElementSplit&) const = default;
};

/// Finds the elements whose whole chain of neighbors follows the lookup table. It remembers its
/// results, which take time in proportion to the mesh and do not change with a Cartesian bound.
class Coverage {
 public:
  explicit Coverage(Environment& environment) : environment_(environment) {}

  /// A number for the chains of connectivities that a segment reads through.
  int chains_of(const Segment& segment);

  using Visit = std::function<void(AxisId location, std::span<const int32_t> positions)>;
  /// Visits `positions`, and all elements that the segment reaches from them through tables.
  void follow_chains(const Segment& segment, AxisId location, std::vector<int32_t> positions,
                     const Visit& visit);

  /// A point is on the lattice if each of its colors is among `numbers` and regular along `chains`,
  /// and if its offsets by `rows` and `columns` stay inside the array. Without `chains` no point
  /// is. Elements outside `positions`, or outside `held` if that is given, are left out altogether.
  std::shared_ptr<const ElementSplit> split(AxisId location, const Range& numbers, Run positions,
                                            const Runs* held, std::optional<int> chains, Halo rows,
                                            Halo columns);
  /// Two splits without a lattice: the rest of `whole` that is among `numbers`, and the others.
  std::array<std::shared_ptr<const ElementSplit>, 2> divided(
      const std::shared_ptr<const ElementSplit>& whole, const Numbering& numbering,
      const Runs& numbers);
  /// The rest of `whole` along a Z-curve on the lattice. A chunk of it is then a patch with a small
  /// halo, where in the order of storage it would be a piece of one row of one color.
  std::shared_ptr<const ElementSplit> in_patches(const std::shared_ptr<const ElementSplit>& whole,
                                                 AxisId location);
  /// The longest run within `positions` whose elements are all among `numbers`. It may be empty.
  Run longest_run(Run positions, const Numbering& numbering, const Runs& numbers);

  /// How many mesh elements scheduling has gone through.
  int64_t elements_visited = 0;

 private:
  /// First moves, each with the chains that go on from it.
  using Chains = std::vector<std::pair<ConnectivityId, int>>;

  using Subset = std::pair<std::shared_ptr<const ElementSplit>, Runs>;

  int intern(Chains chains);
  ElementSplit make_split(AxisId location, const Range& numbers, Run positions, const Runs* held,
                          std::optional<int> chains, Halo rows, Halo columns);
  /// For each storage position, whether all of the chains follow the lookup table from there. The
  /// chains must not be empty.
  const std::vector<uint8_t>& regular(int chains);

  Environment& environment_;
  std::vector<Chains> chains_ = {{}};
  std::map<Chains, int> ids_ = {{{}, 0}};
  std::map<int, std::vector<uint8_t>> regular_;
  RecentValues<std::pair<std::vector<int64_t>, std::optional<Runs>>, ElementSplit> splits_;
  RecentValues<Subset, std::array<ElementSplit, 2>> divided_;
  RecentValues<std::shared_ptr<const ElementSplit>, ElementSplit> in_patches_;
  /// No schedule holds one of these, so there is room for those of many statements.
  RecentValues<std::tuple<Run, const Numbering*, Runs>, Run, 64> longest_runs_;
};

}  // namespace fencil
