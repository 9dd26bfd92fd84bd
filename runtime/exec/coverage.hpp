// Divides a segment's elements between the colorized kernels and those that read tables.
#pragma once

#include "jit/plan.hpp"
#include "runtime/exec/environment.hpp"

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
  /// Around all spans.
  Range rows;
  Range columns;

  std::span<const Span> of(int64_t row) const {
    return std::span(spans).subspan(first[row], first[row + 1] - first[row]);
  }
};

struct ElementSplit {
  RowSpans lattice;
  int64_t on_lattice = 0;
  /// Storage positions, ascending.
  std::vector<int32_t> rest;
};

/// Finds the elements whose whole chain of neighbors follows the lookup table.
class Coverage {
 public:
  explicit Coverage(Environment& environment) : environment_(environment) {}

  /// Names the chains of connectivities that a segment reads through.
  int chains_of(const Segment& segment);

  /// A point is on the lattice if each of its colors is among `numbers` and regular along `chains`,
  /// and if its offsets by `rows` and `columns` stay inside the array. Without `chains` none is.
  /// Elements outside `positions` are left out altogether.
  std::shared_ptr<const ElementSplit> split(AxisId location, const Range& numbers, Run positions,
                                            std::optional<int> chains, Halo rows, Halo columns);

 private:
  /// First moves, each with the chains that go on from it.
  using Chains = std::vector<std::pair<ConnectivityId, int>>;

  int intern(Chains chains);
  /// By storage position. Requires chains that are not empty.
  const std::vector<uint8_t>& regular(int chains);

  Environment& environment_;
  std::vector<Chains> chains_ = {{}};
  std::map<Chains, int> ids_ = {{{}, 0}};
  std::map<int, std::vector<uint8_t>> regular_;
  std::map<std::vector<int64_t>, std::weak_ptr<const ElementSplit>> splits_;
};

}  // namespace fencil
