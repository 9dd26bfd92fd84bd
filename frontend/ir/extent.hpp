// Where along an axis an expression exists. Both analyses need expressions without calls.
#pragma once

#include <bitset>
#include <map>
#include <optional>

#include "frontend/ir/module.hpp"

namespace fencil {

/// Finds the fields and scans that an expression reads at its own index along an axis, outside any
/// guard. A move that lands outside one of them makes the whole moved value missing. Constant
/// shifts count by their sum, so that the answer stays the same when a pass cancels them.
class OwnLimits {
 public:
  /// Field nodes, and Scan nodes along `axis`.
  std::vector<Expr> operator()(Expr e, AxisId axis);

 private:
  /// A longer way out and back is not followed, since the sums can double with each shift.
  static constexpr int64_t kFarthest = 31;

  struct Reads {
    Expr limit = nullptr;
    /// From -kFarthest on.
    std::bitset<2 * kFarthest + 1> offsets;
  };

  const std::vector<Reads>& reads_of(Expr e, AxisId axis);

  std::map<std::pair<int, AxisId>, std::vector<Reads>> known_;
};

/// Uniform expressions for lo <= i < hi.
struct Extent {
  Expr lo = nullptr;
  Expr hi = nullptr;

  explicit operator bool() const { return lo != nullptr; }
};

/// The extent of a Field, or of a Scan along its axis.
Extent extent_of_limit(Module& module, Expr limit, AxisId axis);

/// The extent of a node that bounds its readers by itself: a field, a scan whose levels are known,
/// or a move through a table from `axis`. Absent for any other node. `e` varies along `axis`.
Extent own_extent(Module& module, Expr e, AxisId axis);

/// Either may be absent, which stands for everywhere.
Extent intersect(Module& module, Extent a, Extent b);

/// The indices that the unguarded fields of `roots` have in common, less those at which an
/// unguarded shifted read would leave its field. With no such field, the branches give the range.
/// Absent if no field has the axis. Throws Error if a guarded field lacks indices at which it may
/// be read.
Extent shared_extent(Module& module, std::span<const Expr> roots, AxisId axis);

}  // namespace fencil
