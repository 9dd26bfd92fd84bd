#include "runtime/engines/compiled/carried_folds.hpp"

#include <algorithm>

#include "jit/plan/index_ranges.hpp"

namespace fencil {
namespace {

/// Whether a field has memory at every position of `target`.
bool lies_under(Environment& environment, FieldId id, FieldId target, const ShapeOf& shape_of) {
  const Module& m = environment.module();
  const FieldDecl& declared = m.fields[id];
  if (declared.axes.empty() || id == target) return true;
  if (!(AxisSet::of(declared.axes) - AxisSet::of(m.fields[target].axes)).empty()) return false;
  if (declared.is_partial || m.fields[m.origin_of(id)].is_resized ||
      m.fields[m.origin_of(target)].is_resized)
    return false;
  const Field& field = environment.field(id);
  if (field.distributed && !field.owner) return shape_of(id, {}) == shape_of(target, {});
  return std::ranges::all_of(declared.axes, [&](AxisId axis) {
    const Range own = environment.bounds(id, axis);
    const Range needed = environment.bounds(target, axis);
    return own.lb <= needed.lb && needed.ub <= own.ub;
  });
}

}  // namespace

bool can_carry(Environment& environment, const Statement& assignment, const Statement& next,
               const ShapeOf& shape_of) {
  const Module& m = environment.module();
  if (assignment.kind != Statement::Kind::Assign || next.kind != Statement::Kind::Fold ||
      assignment.segments.size() != 1 || next.segments.size() != 1 ||
      !m.fields[next.target].axes.empty() || environment.has_aliases())
    return false;
  const Segment& written = assignment.segments[0];
  const Segment& folded = next.segments[0];
  const FieldId target = written.outputs[0].target;
  if (folded.set.empty() || folded.ranged() != AxisSet::of(m.fields[target].axes) ||
      counters_of(m, written) != counters_of(m, folded))
    return false;
  // The assignment is prepared again only for the scalars in its own sets and offsets. So the terms
  // may have no moves and no bounds.
  return std::ranges::all_of(topological_order({{folded.outputs[0].value}}), [&](Expr e) {
    if (e->op == Op::Field) return lies_under(environment, e->ref, target, shape_of);
    return is_pointwise(e->op) || e->op == Op::Literal || e->op == Op::Index || e->op == Op::If ||
           e->op == Op::Select;
  });
}

Segment with_terms(Module& module, Segment assignment, const Segment& fold) {
  const std::vector<Output> terms = reading_from(module, assignment.outputs, fold.outputs);
  assignment.outputs.insert(assignment.outputs.end(), terms.begin(), terms.end());
  return assignment;
}

bool covers_terms(std::span<const ResolvedSet> assignment, std::span<const ResolvedSet> fold) {
  if (assignment.size() != 1 || fold.size() != 1) return false;
  const ResolvedSet& a = assignment[0];
  const ResolvedSet& f = fold[0];
  if (a.covers_ghosts || f.reads_ghosts || a.window.has_value() != f.window.has_value() ||
      (a.numbers != f.numbers && (!a.numbers || !f.numbers || *a.numbers != *f.numbers)))
    return false;
  for (size_t d = 0; d < a.axes.size(); ++d) {
    const size_t own = std::ranges::find(f.axes, a.axes[d]) - f.axes.begin();
    if (a.set[d] != f.set[own]) return false;
    if (a.window && f.window &&
        (a.window->start[d] != f.window->start[own] || a.window->stop[d] != f.window->stop[own]))
      return false;
  }
  return true;
}

}  // namespace fencil
