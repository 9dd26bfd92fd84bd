#include "jit/plan/row_ends.hpp"

#include "jit/plan/index_ranges.hpp"
#include "jit/plan/windows.hpp"

namespace fencil {
namespace {

/// An end of a column has at most so many levels, and the middle has at least as many as both ends.
constexpr int64_t kLevelsOfEnd = 4;

bool is_comparison(Op op) {
  return op == Op::Lt || op == Op::Le || op == Op::Gt || op == Op::Ge || op == Op::Eq ||
         op == Op::Ne;
}

/// Settles the conditions that are the same on all levels of `middle`.
void settle(Kernel& kernel, Halo middle, IndexRanges& ranges) {
  const AxisId axis = kernel.vector_axis;
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  for (Expr e : topological_order(values)) {
    if (!is_comparison(e->op) || e->axes != AxisSet::of(axis)) continue;
    const bool is_left = (*e)[0]->axes.has(axis);
    const std::optional<RowIndex> index = as_row_index((*e)[is_left ? 0 : 1]);
    const std::optional<Halo> bound = ranges.of((*e)[is_left ? 1 : 0]);
    if (!index || index->stride != 1 || !bound || bound->size() != 0) continue;
    const int64_t meeting = bound->least - index->offset;
    const auto holds_at = [&](int64_t level) {
      const Scalar own{DType::Int64, level};
      const Scalar other{DType::Int64, meeting};
      return (is_left ? apply(e->op, own, other) : apply(e->op, other, own)).bits != 0;
    };
    const bool holds = holds_at(middle.least);
    const int64_t nearest = std::clamp(meeting, middle.least, middle.most);
    if (holds != holds_at(middle.most) || holds != holds_at(nearest)) continue;
    kernel.settled.emplace_back(e, holds);
    // The condition changes only beside the level at which its two sides meet.
    for (const int64_t level : {meeting - 1, meeting, meeting + 1}) {
      if (holds_at(level) == holds) continue;
      if (level < middle.least) kernel.inner.least = std::max(kernel.inner.least, level + 1);
      if (level > middle.most) kernel.inner.most = std::min(kernel.inner.most, level - 1);
    }
  }
}

}  // namespace

void find_row_ends(const Module& module, const Segment& segment, Nest& nest) {
  const Halos counters = counters_of(module, segment);
  const auto levels = counters.find(module.vertical);
  if (levels == counters.end() || levels->second.size() + 1 < 4 * kLevelsOfEnd) return;
  IndexRanges ranges(module, {}, &nest.uniforms);
  for (Kernel& kernel : nest.kernels) {
    if (kernel.vector_axis == module.vertical && kernel.ends_in_vectors() &&
        kernel.loops.size() > 1)
      settle(kernel, levels->second + Halo{kLevelsOfEnd, -kLevelsOfEnd}, ranges);
  }
}

}  // namespace fencil
