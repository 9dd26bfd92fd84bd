#include "frontend/elaborate/term_types.hpp"

#include <algorithm>

#include "frontend/ir/stored_temporaries.hpp"

namespace fencil::elaboration {
namespace {

/// Writes a bound in terms of the parameters, where it names the bounds of a reduction's result.
Expr without_reductions(Context& c, Expr bound) {
  return Rewriter(c.module, [&](Expr e, Rewriter& self) {
    const auto found = c.reductions.find(field_named_by(e));
    if (found == c.reductions.end()) return self.operands_of(e);
    if (e->op == Op::Field) {
      c.refuse("the bounds of this value depend on the result of a reduction",
               "assign that result to a scalar first");
    }
    const auto range = std::ranges::find(found->second.resize->ranges, e->ref, &AxisRange::axis);
    return self(e->op == Op::Lo ? range->lb : range->ub);
  })(bound);
}

syntax::Type type_within(Context& c, const Value& value, AxisSet of_list, TermType& result) {
  Module& m = c.module;
  if (value.is(Value::Kind::List)) {
    if (!of_list.empty()) result.other = "a list of lists";
    const Connectivity& link = m.connectivities[value.id];
    return type_within(c, value.item(), AxisSet::of({link.from, link.slots}), result);
  }
  syntax::Type type;
  if (value.is(Value::Kind::Tuple)) {
    if (value.parts.empty()) result.other = describe(m, value);
    for (const Value& part : value.parts)
      type.components.push_back(type_within(c, part, of_list, result));
    return type;
  }
  type.dtype = value.expr->dtype;
  std::map<std::string, Extent>& extents = result.extents.emplace_back();
  for (const AxisId axis : in_usual_order(m, value.expr->axes | of_list)) {
    type.axes.push_back({m.axes[axis].name});
    if (m.axes[axis].kind != AxisKind::Cartesian) continue;
    if (const Extent extent = shared_extent(m, {{value.expr}}, axis))
      extents[m.axes[axis].name] = {without_reductions(c, extent.lo),
                                    without_reductions(c, extent.hi)};
  }
  return type;
}

}  // namespace

void find_type(Context& context, const Value& value, TermType& result) {
  using enum Value::Kind;
  if (value.is(Number) || value.is(Tuple) || value.is(List) || value.is(Iterator)) {
    result.type = type_within(context, context.data(value), {}, result);
  } else {
    result.other = describe(context.module, value);
  }
}

}  // namespace fencil::elaboration
