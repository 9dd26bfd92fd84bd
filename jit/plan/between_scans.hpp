// Where columns are contiguous, a scan runs in vectors across them and other kernels run along
// them. Each value that passes from one kind of kernel to the other is transposed. So where several
// scans feed each other, as in the derivative of a solver, the arithmetic between them may do
// better to run across the columns too.
#pragma once

#include <unordered_set>

#include "frontend/ir/module.hpp"

namespace fencil {

struct BetweenScans {
  /// The values that follow from a scan in their own column, and the scans' components themselves.
  std::unordered_set<Expr> values;
  /// Those of them that something else reads.
  std::vector<Expr> results;
};

/// The result is empty unless running these values across the columns saves transposing. `order`
/// has the nodes of `roots`, and `reads_columns` those that read a field along the vertical.
BetweenScans find_between_scans(const Module& module, std::span<const Expr> roots,
                                std::span<const Expr> order,
                                const std::unordered_set<Expr>& reads_columns);

}  // namespace fencil
