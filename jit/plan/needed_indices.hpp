// Follows the indices at which a value is needed, from a segment down through the moves of its
// expressions. The answers are hulls, so they may hold more indices than are read.
#pragma once

#include "frontend/ir/extent.hpp"
#include "jit/plan/plan.hpp"

namespace fencil {

/// The indices along one axis.
struct Needed {
  /// The indices that may be needed, whatever the scalars are. It is absent if nothing bounds them.
  std::optional<Halo> room;
  /// The part of `room` that is needed for the values that the scalars have when the segment runs.
  Extent now;
  /// A guess at the number of indices in `now`.
  double expected = 1;
};

using NeededBox = std::map<AxisId, Needed>;

/// A guess at the number of points.
double volume_of(const NeededBox& box);

class NeededIndices {
 public:
  /// `count_of` gives the number of elements of a location.
  NeededIndices(Module& module, std::function<int64_t(AxisId)> count_of)
      : m_(module), count_of_(std::move(count_of)) {}

  NeededBox of_segment(const Segment& segment, bool is_fold);
  /// Where operand `i` of `e` is needed, if `e` is needed in `box`.
  NeededBox of_operand(Expr e, size_t i, NeededBox box);
  /// The levels that a scan runs over.
  Needed in_scan(Expr scan, const Needed& outside);
  /// Widens `all` to include `more`. Both have the same axes.
  void join(NeededBox& all, const NeededBox& more);

  /// All indices of `room`.
  Needed whole(std::optional<Halo> room);
  /// The indices outside of which a move along `axis` makes `e` missing. It may be absent.
  Extent limits_of(Expr e, AxisId axis);
  /// The indices of an extent that depends on no scalar.
  std::optional<Halo> known(Extent extent);

 private:
  Needed part_of(std::optional<Halo> room, Extent extent);
  /// Leaves out what lies beyond `extent`, if that depends on no scalar and anything is left.
  Needed narrowed(const Needed& all, Extent extent);
  /// Narrows `box` to the indices at which a choice takes its operand `i`.
  void narrow_to_branch(Expr choice, size_t i, NeededBox& box);
  Needed after_move(Expr move, const NeededBox& box);
  Expr folded(Expr e);
  Expr clamped(Expr index, Halo room);

  Module& m_;
  std::function<int64_t(AxisId)> count_of_;
  OwnLimits limits_{m_};
};

}  // namespace fencil
