#include "frontend/elaborate/value.hpp"

#include <algorithm>

namespace fencil::elaboration {

Value Value::list(ConnectivityId connectivity, int variable, Expr present, Value item) {
  Value made{Kind::List, present, false, connectivity, variable};
  made.parts.push_back(std::move(item));
  return made;
}

Value Value::function(Callable callable) {
  return {.kind = Kind::Function, .callable = std::make_shared<Callable>(std::move(callable))};
}

Value map_expressions(Value value, const std::function<Expr(Expr)>& map) {
  if (value.expr) value.expr = map(value.expr);
  for (Value& part : value.parts) part = map_expressions(std::move(part), map);
  return value;
}

Values leaves_of(const Value& value) {
  if (!value.is(Value::Kind::Tuple)) return {value};
  Values leaves;
  for (const Value& part : value.parts)
    std::ranges::move(leaves_of(part), std::back_inserter(leaves));
  return leaves;
}

size_t size_of(const Value& value) {
  size_t size = 1;
  for (const Value& part : value.parts) size += size_of(part);
  return size;
}

void append_key(const Value& value, std::vector<int64_t>& key) {
  key.insert(key.end(), {static_cast<int64_t>(value.kind), value.expr ? value.expr->id : kNone,
                         value.weak, value.has_hopped, value.id, value.variable,
                         reinterpret_cast<intptr_t>(value.callable.get()), std::ssize(value.parts),
                         std::ssize(value.moves), std::ssize(value.ranges),
                         reinterpret_cast<intptr_t>(value.truncated)});
  for (const Value& part : value.parts) append_key(part, key);
  for (const Move& move : value.moves)
    key.insert(key.end(), {static_cast<int64_t>(move.op), move.ref, move.amount->id});
  for (const AxisRange& r : value.ranges)
    key.insert(key.end(), {r.axis, r.lb->id, r.ub->id, r.step->id, r.width->id});
}

std::string describe(const Module& module, AxisSet axes) {
  std::vector<std::string> names;
  for (const AxisId axis : axes) names.push_back(module.axes[axis].name);
  return "[" + join(names) + "]";
}

std::string describe(const Module& module, const Value& value) {
  switch (value.kind) {
    case Value::Kind::Number: {
      const AxisSet axes = value.expr->axes;
      if (axes.empty()) return fmt::format("a scalar of type {}", name_of(value.expr->dtype));
      return fmt::format("a field of type {}{}", name_of(value.expr->dtype),
                         describe(module, axes));
    }
    case Value::Kind::Tuple: return fmt::format("a tuple of {}", value.parts.size());
    case Value::Kind::List:
      return fmt::format("a list over {}", module.connectivities[value.id].name);
    case Value::Kind::Iterator: return "an iterator";
    case Value::Kind::Function: return fmt::format("the function `{}`", value.callable->name);
    case Value::Kind::Axis: return fmt::format("the axis {}", module.axes[value.id].name);
    case Value::Kind::Connectivity:
      return fmt::format("the connectivity {}", module.connectivities[value.id].name);
    case Value::Kind::Move: return "a move";
    default: return "an index set";
  }
}

}  // namespace fencil::elaboration
