// Decides which values of a segment are computed once into a buffer, and which of those share a
// loop.
#pragma once

#include <unordered_map>

#include <optional>
#include "jit/plan/plan.hpp"
#include "jit/plan/sides.hpp"

namespace fencil {

/// Whether the moves from a kernel's position to a value are known when the kernel is planned. A
/// buffer serves only reads that are Fully known. A scan's buffer holds whole columns, so it also
/// serves reads that are known Horizontally.
enum class Known : uint8_t { Fully, Horizontally, Not };

Known after_move(const Module& module, Known before, Expr move);

/// The cost of the node without its operands, in additions.
int cost_of(Expr e);

/// Values that one kernel will compute together.
struct StageGroup {
  /// All nodes have the same axes. A Scan is alone in its group. A node may read another
  /// at its own position.
  std::vector<Expr> nodes;
  std::vector<StageReason> reasons;
  /// For each node, whether a reader may not need it. Its reads may then leave their fields.
  std::vector<bool> guarded;
  /// Whether the kernel runs across the columns as a scan does. See between_scans.hpp.
  bool is_across = false;
  /// The position in Stages::groups of the group whose elements this one computes.
  int home = kNone;
  /// The widest range of levels on which the group is needed, if that is known.
  std::optional<Halo> levels;
};

struct Stages {
  /// Producers first. The last is the segment itself, and has no nodes.
  std::vector<StageGroup> groups;
  std::unordered_map<Expr, int> group_of;
  /// For a costly stage, the sides of choices outside which it need not be computed.
  Sides sides;
};

struct SegmentLevels {
  /// The levels that the segment may have, if they are known.
  std::optional<Halo> widest;
  /// Whether it is sure to have all of them.
  bool is_exact = false;
};

/// `order` lists the loops, outermost first.
Stages choose_stages(Module& module, std::span<const Expr> roots, std::span<const AxisId> order,
                     SegmentLevels levels, const PlanOptions& options);

}  // namespace fencil
