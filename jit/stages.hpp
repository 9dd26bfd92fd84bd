// Decides which values of a segment are computed once into a buffer, and which of those share a
// loop.
#pragma once

#include <unordered_map>

#include <optional>
#include "jit/plan.hpp"

namespace fencil {

/// Whether the way from a kernel's position to a value is known when the kernel is planned. A
/// buffer can serve only such reads, except that a scan's buffer always holds its whole column.
enum class Known : uint8_t { Fully, Horizontally, Not };

Known after_move(const Module& module, Known before, Expr move);

/// Of the node itself, in additions.
int cost_of(Expr e);

/// One kernel to be.
struct StageGroup {
  /// With equal axes. A Scan is alone in its group.
  std::vector<Expr> nodes;
  std::vector<StageReason> reasons;
  /// Some reader may not need it, so its own reads may leave their fields.
  bool guarded = false;
  /// The group whose elements it computes, by position in Stages::groups.
  int home = kNone;
  /// Where it is computed along the vertical, at most, if that is known.
  std::optional<Halo> levels;
};

struct Stages {
  /// Producers first. The last is the segment itself, and has no nodes.
  std::vector<StageGroup> groups;
  std::unordered_map<Expr, int> group_of;
};

/// `order` is that of the loops, outermost first, and `levels` are the segment's own.
Stages choose_stages(const Module& module, std::span<const Expr> roots,
                     std::span<const AxisId> order, std::optional<Halo> levels,
                     const PlanOptions& options);

}  // namespace fencil
