#include "jit/plan/plan.hpp"

#include <algorithm>
#include <utility>

#include "frontend/ir/rewriter.hpp"
#include "jit/plan/flatten.hpp"
#include "jit/plan/index_ranges.hpp"
#include "jit/plan/joined_stages.hpp"
#include "jit/plan/level_passes.hpp"
#include "jit/plan/narrow_axes.hpp"

namespace fencil {
namespace {

/// In additions. During a loop body this long, memory is idle unless the next rows are prefetched.
constexpr int kLongBody = 48;
/// Memory serves so many levels well enough all at once.
constexpr int kFewLevels = 8;

AxisSet axes_of(const Module& m, const Segment& segment, const PlanOptions& options) {
  AxisSet axes = AxisSet::of(m.fields[segment.outputs[0].target].axes) | options.padded();
  for (const AxisRange& range : segment.set) {
    if (range.axis != segment.colorized) axes |= AxisSet::of(range.axis);
  }
  return axes;
}

/// The target's order, with other axes placed as the fields that are read have them. All locations
/// share one place, so that a stage on cells is laid out like its reader on edges.
std::vector<AxisId> loop_order(const Module& m, const Segment& segment, std::span<const Expr> roots,
                               const PlanOptions& options) {
  std::vector<FieldId> fields = fields_in(roots);
  std::ranges::sort(fields, {}, [&](FieldId id) {
    const AxisSet axes = AxisSet::of(m.fields[id].axes);
    return std::tuple(!axes.has(m.vertical), -axes.size(), id);
  });
  fields.insert(fields.begin(), segment.outputs[0].target);

  std::vector<AxisId> order;
  const auto is_location = [&](AxisId axis) { return m.axes[axis].kind == AxisKind::Location; };
  const auto place = [&](AxisId axis) {
    return std::ranges::find_if(order, [&](AxisId other) {
      return other == axis || (is_location(other) && is_location(axis));
    });
  };
  const auto insert = [&](AxisId axis, std::vector<AxisId>::iterator before) {
    if (place(axis) != order.end()) before = place(axis);
    if (std::ranges::find(order, axis) == order.end()) order.insert(before, axis);
  };
  for (const FieldId field : fields) {
    const std::vector<AxisId> layout = options.layout_of(field).order;
    for (size_t d = layout.size(); d-- > 0;)
      insert(layout[d], d + 1 == layout.size() ? order.end() : place(layout[d + 1]));
  }
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) insert(axis, order.begin());
  return order;
}

/// Where the lanes run along the rows of a lattice, a few levels take turns in each row. They then
/// share the row's weights through the cache, and each is a long run through memory. Returns
/// whether `order` is changed to that.
bool put_levels_into_rows(const Module& m, std::vector<AxisId>& order, std::span<const Expr> roots,
                          const PlanOptions& options) {
  const auto [row, column] = options.lattice;
  // Kernels are cut at the end of each block, and a few vectors do not make a loop.
  constexpr int64_t kTinyBlock = 8;
  const auto prevents = [&](Expr e) {
    const Blocking blocks = e->op == Op::Field ? options.layout_of(e->ref).blocks : Blocking();
    return e->op == Op::Scan || (blocks && blocks.size <= kTinyBlock);
  };
  if (order.back() != column || std::ranges::any_of(topological_order(roots), prevents))
    return false;
  std::erase(order, m.vertical);
  order.insert(std::ranges::find(order, row) + 1, m.vertical);
  return true;
}

/// Whether the nest may gain from leaving a narrow axis. A scan and its operands cover whole
/// columns, however few levels the segment has. On the lattice, gathers would take the place of
/// plain loads that are prefetched, which only pays beside a costly operation.
bool may_gather(std::span<const Expr> roots, const PlanOptions& options) {
  constexpr int kCostly = 8;
  const std::vector<Expr> nodes = topological_order(roots);
  return std::ranges::count(nodes, Op::Scan, &Node::op) == 0 &&
         (options.padded().empty() ||
          std::ranges::any_of(nodes, [](Expr e) { return cost_of(e) >= kCostly; }));
}

/// Takes the vector loop off the narrow axes, if there are any, by changing `order`. Returns the
/// axis that is to go inside the vector loop, or kNone.
AxisId avoid_narrow_axes(const Module& m, std::vector<AxisId>& order, AxisSet axes,
                         const Halos& indices, bool is_fold, const PlanOptions& options) {
  std::vector<AxisId> loops = order;
  std::erase_if(loops, [&](AxisId axis) { return !axes.has(axis); });
  Extents extents;
  for (const auto& [axis, range] : indices) extents[axis] = range.size() + 1;
  const AxisSet narrow = options.narrow.empty()
                             ? narrow_axes(m, loops, extents, options.narrow_limit)
                             : options.narrow;
  if (narrow.empty()) return kNone;
  // A fold adds its terms along the last loop. Any other nest keeps its last loop, and so its rows.
  const AxisId inside = is_fold || !narrow.has(loops.back()) ? kNone : loops.back();
  move_outward(m, order, axes, narrow, inside == kNone ? narrow : narrow - AxisSet::of(inside));
  return inside;
}

SegmentLevels levels_of(Module& m, const Segment& segment, const Halos& indices) {
  if (!indices.contains(m.vertical)) return {};
  const AxisRange* range = segment.range(m.vertical);
  const bool is_fixed =
      !range || (known_value(m, range->lb) && known_value(m, range->ub) && range->step->is(1));
  return {indices.at(m.vertical), is_fixed && !segment.is_default};
}

void widen(Halos& halos, AxisId axis, Halo halo) {
  Halo& all = halos.try_emplace(axis, halo).first->second;
  all = all | halo;
}

/// Sets Nest::reach.
void find_reach(Nest& nest) {
  const std::vector<Halos> of_kernel = kernel_halos(nest);
  for (size_t k = 0; k < nest.kernels.size(); ++k) {
    for (const auto& [buffer, halos] : nest.kernels[k].reads) {
      for (const auto& [axis, halo] : halos) {
        if (of_kernel[k].contains(axis))
          widen(nest.reach[buffer], axis, of_kernel[k].at(axis) + halo);
      }
    }
  }
}

/// The outermost axis along which anything is read at more than one offset. A nest with stages or a
/// long body rolls even without such an axis, because a rolling tile can prefetch its next rows. So
/// does one whose lanes run along a row of the lattice: its colors take turns in memory, which the
/// CPU's own prefetching follows poorly.
AxisId axis_to_roll(const Nest& nest, AxisSet lattice) {
  AxisSet fixed = nest.uncut;
  for (const Kernel& kernel : nest.kernels) {
    for (const AxisId axis : {kernel.vector_axis, kernel.location})
      fixed |= axis == kNone ? AxisSet() : AxisSet::of(axis);
  }
  // Levels inside the vector loop share its tables, which a stage's few rows at a time would undo.
  const Kernel& root = nest.root();
  if (nest.kernels.size() > 1 && root.location != kNone && !root.ends_in_vectors())
    fixed |= AxisSet::of(root.loops.back());
  for (const Buffer& buffer : nest.buffers) {
    if (buffer.twin_of != kNone)
      fixed |= AxisSet::of(buffer.layout.order[buffer.layout.order.size() - 2]) |
               AxisSet::of(buffer.layout.order.back());
  }
  AxisId outermost = kNone;
  for (const AxisId axis : nest.root().loops) {
    if (fixed.has(axis)) continue;
    if (outermost == kNone) outermost = axis;
    for (const auto& entry : nest.reach) {
      if (entry.second.contains(axis) && entry.second.at(axis).size() > 0) return axis;
    }
  }
  // Scans across contiguous columns do best if their tiles follow each other in memory.
  if (nest.reduces_columns() || nest.transposes()) return kNone;
  const bool prefetches = nest.kernels.size() > 1 || nest.root().cost > kLongBody ||
                          (lattice.has(nest.root().vector_axis) && !nest.is_fold());
  return prefetches && nest.root().location == kNone ? outermost : kNone;
}

void lay_out_arguments(const Module& m, Nest& nest, bool sums) {
  nest.step_word = static_cast<int>(nest.uniforms.size());
  nest.set_word = nest.step_word + 1;
  nest.words = nest.set_word + 3 * static_cast<int>(nest.root().loops.size());
  if (sums) nest.sum_word = std::exchange(nest.words, nest.words + SumWords::kCount);
  for (Buffer& buffer : nest.buffers) {
    buffer.word = nest.words;
    nest.words += 2 + static_cast<int>(m.fields[buffer.field].axes.size());
  }
}

}  // namespace

Kernel::Store further_along(Module& module, Kernel::Store store, AxisId axis, int64_t distance) {
  if (distance == 0) return store;
  Expr counter = module.index(axis);
  Rewriter advance(module, [&](Expr e, Rewriter& self) {
    return e == counter ? module.apply(Op::Add, e, module.integer(distance)) : self.operands_of(e);
  });
  store.value = advance(store.value);
  for (Expr& index : store.indices) index = advance(index);
  return store;
}

std::vector<Halos> kernel_halos(const Nest& nest) {
  std::vector<Halos> of_kernel(nest.kernels.size());
  for (const AxisId axis : AxisSet::of(nest.root().loops) - nest.uncut) of_kernel.back()[axis];
  for (size_t k = nest.kernels.size(); k-- > 0;) {
    for (const auto& [buffer, halos] : nest.kernels[k].reads) {
      const int producer = nest.buffers[buffer].producer;
      if (producer == kNone) continue;
      for (const auto& [axis, halo] : halos) {
        if (of_kernel[k].contains(axis))
          widen(of_kernel[producer], axis, of_kernel[k][axis] + halo);
      }
    }
  }
  return of_kernel;
}

Nest plan(Module& module, const Segment& segment, const PlanOptions& options) {
  const SpanScope span(module, segment.span);
  const bool is_fold = options.terms == segment.outputs.size();
  std::vector<Expr> roots(segment.outputs.size());
  std::ranges::transform(segment.outputs, roots.begin(), &Output::value);
  std::vector<AxisId> order = loop_order(module, segment, roots, options);
  const bool levels_take_turns = !is_fold && put_levels_into_rows(module, order, roots, options);
  const Halos indices = counters_of(module, segment);
  Stages stages = choose_stages(module, roots, order, levels_of(module, segment, indices), options);
  const AxisSet axes = axes_of(module, segment, options);
  const AxisId inside = may_gather(roots, options)
                            ? avoid_narrow_axes(module, order, axes, indices, is_fold, options)
                            : kNone;
  NestBuilder builder(module, options, std::move(stages), order);
  builder.inside = inside;
  // Tables and weights are the same on all levels, so elsewhere on a mesh a few levels at a time go
  // inside the vector loop.
  const bool on_mesh = module.location(axes) != kNone || !options.padded().empty();
  if (!levels_take_turns && inside == kNone && on_mesh && !is_fold && axes.has(module.vertical) &&
      builder.kernel_over(axes).vector_axis != module.vertical)
    builder.inside = module.vertical;
  for (int group = 0; group + 1 < std::ssize(builder.stages.groups); ++group)
    add_stage_kernel(builder, group);

  add_root_kernel(builder, segment, axes);

  Nest nest = std::move(builder.nest);
  nest.span = segment.span;
  for (Kernel& kernel : nest.kernels) {
    kernel.home = builder.kernel_of[kernel.home];
    if (kernel.is_scan()) nest.uncut = AxisSet::of(module.vertical);
  }
  // A list holds only the elements of the set, so a loop over a list has no step.
  nest.strided = (options.strided & axes) - options.numbered - options.listed;
  nest.far_strided = options.far_strided;
  const bool has_few_levels =
      indices.contains(module.vertical) && indices.at(module.vertical).size() < kFewLevels;
  if (!nest.uncut.empty() && !nest.reduces_columns() && !has_few_levels)
    divide_into_passes(module, nest);
  find_reach(nest);
  nest.rolled = axis_to_roll(nest, options.padded());
  join_stages(module, nest, indices, options);
  if (levels_take_turns && axes.has(module.vertical)) nest.in_rows = module.vertical;
  lay_out_arguments(module, nest, options.sums && nest.root().ends_in_vectors());
  return nest;
}

}  // namespace fencil
