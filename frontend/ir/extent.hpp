// Finds the indices along an axis at which an expression exists. The expressions must have no
// calls.
#pragma once

#include <bitset>
#include <map>
#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil {

/// Finds an expression's own limits: the fields and scans that it reads at its own index along an
/// axis, outside any guard. A move that lands outside a limit makes the whole moved value missing.
/// Constant shifts count by their sum, so that the answer stays the same when a pass cancels them.
class OwnLimits {
 public:
  explicit OwnLimits(const Module& module) : module_(module) {}

  /// Returns the limits of `e`, which are Field nodes, and Scan nodes along `axis`. A field is no
  /// limit along a periodic axis.
  std::vector<Expr> operator()(Expr e, AxisId axis);

 private:
  /// Shifts that add up to more than this are not followed, since the number of different sums can
  /// double with each shift.
  static constexpr int64_t kFarthest = 31;

  struct Reads {
    Expr limit = nullptr;
    /// Bit i is set if the limit is read at the offset i - kFarthest.
    std::bitset<2 * kFarthest + 1> offsets;
  };

  const std::vector<Reads>& reads_of(Expr e, AxisId axis);

  const Module& module_;
  std::map<std::pair<int, AxisId>, std::vector<Reads>> known_;
};

/// The indices lo <= i < hi, with uniform expressions as bounds. An absent extent has null bounds.
struct Extent {
  Expr lo = nullptr;
  Expr hi = nullptr;

  explicit operator bool() const { return lo != nullptr; }
  bool operator==(const Extent&) const = default;
};

/// The extent of a Field, or of a Scan along its axis.
Extent extent_of_limit(Module& module, Expr limit, AxisId axis);

/// Returns the extent of a node that bounds its readers by itself: a field, a scan whose levels are
/// known, or a move through a table from `axis`. For any other node the result is absent. `e` must
/// vary along `axis`.
Extent own_extent(Module& module, Expr e, AxisId axis);

/// Returns the indices that are in both extents. An absent extent stands for the whole axis.
Extent intersect(Module& module, Extent a, Extent b);

/// Returns the indices that the unguarded fields of `roots` have in common, less the indices at
/// which an unguarded shifted read would leave its field. If every field is guarded, the branches
/// give the range. If no field has the axis, the result is absent for a Cartesian axis, and
/// otherwise the whole axis. Along a periodic axis, neither shifts nor guards matter. Throws Error
/// if a guarded field lacks indices at which it may be read.
Extent shared_extent(Module& module, std::span<const Expr> roots, AxisId axis);

}  // namespace fencil
