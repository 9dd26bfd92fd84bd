#include "runtime/engines/compiled/sweep_axes.hpp"

#include <algorithm>

namespace fencil {
namespace {

bool moves_by_number(const Module& m, const Statement& statement) {
  return std::ranges::any_of(topological_order(expressions_of(statement)), [&](Expr e) {
    return is_move(e->op) && e->op != Op::Neighbor && m.axes[e->ref].kind == AxisKind::Location;
  });
}

}  // namespace

bool is_lattice_axis(const SchedulingContext& context, AxisId axis) {
  const LatticeAxes lattice = context.compilation.axes();
  return axis != kNone && (axis == lattice.row || axis == lattice.column);
}

AxisId axis_cut_by(SchedulingContext& context, FieldId field, AxisId axis) {
  const Module& m = context.environment.module();
  const AxisSet axes = AxisSet::of(m.fields[field].axes);
  if (!is_lattice_axis(context, axis))
    return axes.has(axis) && m.axes_of_kind(axes, AxisKind::Cartesian) == axes ? axis : kNone;
  const AxisId location = m.location(axes);
  const bool has_points = location != kNone && location_named(m.axes[location].name) &&
                          !m.fields[field].is_partial &&
                          !context.environment.field(field).has_blocks();
  return has_points ? location : kNone;
}

Run indices_along(SchedulingContext& context, FieldId field, AxisId axis) {
  if (!is_lattice_axis(context, axis)) {
    const Range bounds = context.environment.bounds(field, axis);
    return {bounds.lb, bounds.ub};
  }
  const Topology& topology = context.environment.topology();
  if (axis == context.compilation.axes().column) return {0, topology.lattice()->pitch};
  if (!topology.slices()) return {0, topology.lattice()->rows};
  return {topology.slices()->own_points().start[0], topology.slices()->own_points().stop[0]};
}

const Nest& main_nest(const SchedulingContext& context, const Segment& segment) {
  const CompiledSegment& code = context.compilation.code_of(segment);
  return code.lattice ? code.lattice->nest : code.tables.nest;
}

bool may_cut_along(const SchedulingContext& context, const Statement& statement, AxisId axis) {
  if (is_lattice_axis(context, axis) && moves_by_number(context.environment.module(), statement))
    return false;
  return std::ranges::all_of(statement.segments, [&](const Segment& segment) {
    const Nest& nest = main_nest(context, segment);
    const bool is_colorized = context.compilation.code_of(segment).lattice.has_value();
    return is_colorized == is_lattice_axis(context, axis) && nest.root().location == kNone &&
           loop_index(nest.root(), axis) != kNone && !nest.uncut.has(axis);
  });
}

int64_t distance_along(SchedulingContext& context, const Statement& statement, FieldId field,
                       AxisId axis, Run computed) {
  if (!is_lattice_axis(context, axis))
    return context.reads_of(statement).distance(field, axis, computed);
  const Module& m = context.environment.module();
  int64_t farthest = 0;
  for (const Segment& segment : statement.segments) {
    const Nest& nest = main_nest(context, segment);
    for (const auto& [buffer, halos] : nest.reach) {
      const FieldId read = nest.buffers[buffer].field;
      if (m.fields[read].role != FieldRole::Color || m.fields[read].of != field) continue;
      for (const auto& [along, halo] : halos) {
        if (along == axis || along == context.compilation.axes().column)
          farthest = std::max({farthest, -halo.least, halo.most});
      }
    }
  }
  return farthest;
}

}  // namespace fencil
