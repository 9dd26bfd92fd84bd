#include "frontend/elaborate/term_types.hpp"

#include <algorithm>

namespace fencil::elaboration {
namespace {

/// Orders `axes` as a parameter with the same axes does. With no such parameter, the order is the
/// location, the slots, the other Cartesian axes, and the vertical.
std::vector<AxisId> in_order(const Module& m, AxisSet axes) {
  for (const FieldDecl& field : m.fields) {
    if (field.role == FieldRole::Parameter && AxisSet::of(field.axes) == axes) return field.axes;
  }
  std::vector<AxisId> order;
  for (const AxisId axis : axes) order.push_back(axis);
  std::ranges::sort(order, {}, [&](AxisId axis) {
    const AxisKind kind = m.axes[axis].kind;
    const int cartesian = axis == m.vertical ? 3 : 2;
    return std::pair(kind == AxisKind::Location ? 0 : kind == AxisKind::Slot ? 1 : cartesian, axis);
  });
  return order;
}

syntax::Type type_within(Module& m, const Value& value, AxisSet of_list, TermType& result) {
  if (value.is(Value::Kind::List)) {
    if (!of_list.empty()) result.other = "a list of lists";
    const Connectivity& link = m.connectivities[value.id];
    return type_within(m, value.item(), AxisSet::of({link.from, link.slots}), result);
  }
  syntax::Type type;
  if (value.is(Value::Kind::Tuple)) {
    if (value.parts.empty()) result.other = describe(m, value);
    for (const Value& part : value.parts)
      type.components.push_back(type_within(m, part, of_list, result));
    return type;
  }
  type.dtype = value.expr->dtype;
  std::map<std::string, Extent>& extents = result.extents.emplace_back();
  for (const AxisId axis : in_order(m, value.expr->axes | of_list)) {
    type.axes.push_back({m.axes[axis].name});
    if (m.axes[axis].kind != AxisKind::Cartesian) continue;
    if (const Extent extent = shared_extent(m, {{value.expr}}, axis))
      extents[m.axes[axis].name] = extent;
  }
  return type;
}

}  // namespace

void find_type(Context& context, const Value& value, TermType& result) {
  using enum Value::Kind;
  if (value.is(Number) || value.is(Tuple) || value.is(List) || value.is(Iterator)) {
    result.type = type_within(context.module, context.data(value), {}, result);
  } else {
    result.other = describe(context.module, value);
  }
}

}  // namespace fencil::elaboration
