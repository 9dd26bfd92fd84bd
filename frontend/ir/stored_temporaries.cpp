#include "frontend/ir/stored_temporaries.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"

namespace fencil {

bool is_fixed(const Module& module, Expr e) {
  return std::ranges::all_of(topological_order({{e}}), [&](Expr node) {
    const FieldId field = field_named_by(node);
    return field == kNone ||
           (node->op != Op::Field && module.fields[field].role == FieldRole::Parameter);
  });
}

std::optional<int64_t> known_value(Module& module, Expr e) {
  Expr value = Rewriter(module, [&](Expr node, Rewriter& self) {
    const FieldId field = node->op == Op::Field ? kNone : field_named_by(node);
    const auto bounds = field == kNone ? std::nullopt : module.known_bounds(field, node->ref);
    if (!bounds) return self.operands_of(node);
    return module.integer(node->op == Op::Lo ? bounds->first : bounds->second);
  })(e);
  if (!value->is_literal()) return std::nullopt;
  return std::clamp(value->attr, -kUnbounded, kUnbounded);
}

std::optional<Statement> set_bounds(Module& module, FieldId field, std::vector<AxisRange> bounds) {
  FieldDecl& declared = module.fields[field];
  declared.bounds.assign(declared.axes.size(), FieldDecl::kUnknownBounds);
  AxisSet open = module.axes_of_kind(AxisSet::of(declared.axes), AxisKind::Cartesian);
  for (const AxisRange& range : bounds) {
    if (!is_fixed(module, range.lb) || !is_fixed(module, range.ub)) {
      if (!module.axes[range.axis].is_periodic) continue;
      fail_at(
          module.here,
          fmt::format("{} is periodic, so the bounds of `{}` along it cannot depend on a scalar",
                      module.axes[range.axis].name, declared.name),
          "take them from the bounds of parameters, with `lo` and `hi`");
    }
    open = open - AxisSet::of(range.axis);
    module.fixed_bounds[{field, range.axis}] = {range.lb, range.ub};
    const std::optional<int64_t> lb = known_value(module, range.lb);
    const std::optional<int64_t> ub = known_value(module, range.ub);
    const auto d = std::ranges::find(declared.axes, range.axis) - declared.axes.begin();
    if (lb && ub) declared.bounds[d] = {*lb, std::max(*lb, *ub)};
  }
  declared.is_resized = !open.empty();
  if (!declared.is_resized) return std::nullopt;
  return Statement{.kind = Statement::Kind::Resize,
                   .target = field,
                   .span = module.here,
                   .ranges = std::move(bounds)};
}

AxisRange dense_range(Module& module, AxisId axis, Extent extent) {
  return {axis, extent.lo, extent.hi, module.integer(1), module.integer(1)};
}

std::vector<AxisId> in_usual_order(const Module& module, AxisSet axes) {
  for (const FieldDecl& field : module.fields) {
    if (field.role == FieldRole::Parameter && AxisSet::of(field.axes) == axes) return field.axes;
  }
  std::vector<AxisId> order;
  for (const AxisId axis : axes) order.push_back(axis);
  std::ranges::sort(order, {}, [&](AxisId axis) {
    const AxisKind kind = module.axes[axis].kind;
    const int cartesian = axis == module.vertical ? 3 : 2;
    return std::pair(kind == AxisKind::Location ? 0 : kind == AxisKind::Slot ? 1 : cartesian, axis);
  });
  return order;
}

}  // namespace fencil
