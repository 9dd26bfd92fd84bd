#include "frontend/elaborate/context.hpp"

#include "frontend/elaborate/connectivities.hpp"
#include "frontend/elaborate/iterators.hpp"

namespace fencil::elaboration {
namespace {

constexpr size_t kMaxTupleSize = 4096;

using Kind = Value::Kind;

}  // namespace

void Context::mismatch(std::string_view wanted, const Value& found) const {
  std::string remedy;
  if (found.is(Kind::Axis))
    remedy = fmt::format(
        "the index along it is `index({0})`, and the largest value along it `max_over(x, {0})`",
        module.axes[found.id].name);
  if (found.is(Kind::Move))
    remedy = "a move goes in brackets, as in `u[K + 1]`; as a number, write `index(K) + 1`";
  if (found.is(Kind::List))
    remedy = "fold it with `sum`, `max_over`, `min_over` or `reduce`, or pick a slot with `[0]`";
  if (found.is(Kind::Tuple)) remedy = "pick a component with `[0]`";
  refuse(fmt::format("expected {}, but this is {}", wanted, describe(module, found)), remedy);
}

Value Context::call(const Value& function, Values arguments) const {
  if (!function.is(Kind::Function)) mismatch("a function", function);
  const Callable& callable = *function.callable;
  if (callable.arity != kNone && callable.arity != std::ssize(arguments)) {
    refuse(fmt::format("`{}` takes {} argument{}, but gets {}", callable.name, callable.arity,
                       callable.arity == 1 ? "" : "s", arguments.size()));
  }
  return callable.invoke(std::move(arguments));
}

Value Context::tuple(Values parts) const {
  Value made = Value::tuple(std::move(parts));
  if (size_of(made) > kMaxTupleSize)
    refuse(fmt::format("a tuple can hold at most {} values", kMaxTupleSize));
  return made;
}

Value Context::data(Value value) {
  switch (value.kind) {
    case Kind::Number:
    case Kind::List: return value;
    case Kind::Tuple:
      for (Value& part : value.parts) part = data(std::move(part));
      return value;
    case Kind::Iterator: return dereference(*this, std::move(value));
    default: mismatch("a value", value);
  }
}

Value Context::number(Value value) {
  value = data(std::move(value));
  if (!value.is(Kind::Number)) mismatch("a number", value);
  return value;
}

Expr Context::integer(Value value, std::string_view role) {
  value = number(std::move(value));
  if (!is_integer(value.expr->dtype)) {
    refuse(fmt::format("{} must be an integer, but this is {}", role, describe(module, value)),
           "convert it with `int64(...)`");
  }
  return module.cast(value.expr, DType::Int64);
}

Expr Context::uniform_integer(Value value, std::string_view role) {
  Expr e = integer(std::move(value), role);
  if (!e->uniform()) {
    refuse(fmt::format(
               "{} must be the same everywhere, but this one varies {}", role,
               e->axes.empty() ? "with a slot or a state" : "along " + describe(module, e->axes)),
           "use a scalar; for a condition that varies, write `if ... then ... else ...`");
  }
  return e;
}

AxisId Context::axis(const Value& value) const {
  if (value.is(Kind::Connectivity)) return module.connectivities[value.id].slots;
  if (!value.is(Kind::Axis)) mismatch("an axis", value);
  return value.id;
}

Expr Context::located(Expr e) const {
  AxisSet locations = module.axes_of_kind(e->axes, AxisKind::Location);
  if (locations.size() > 1) {
    const std::string& first = module.axes[*locations].name;
    ++locations;
    const std::string& second = module.axes[*locations].name;
    const std::string bridge = suggest_connectivity(module, first, second);
    refuse(fmt::format("this mixes values on {} with values on {}", first, second),
           "read one side through a connectivity" + (bridge.empty() ? "" : ": " + bridge));
  }
  return e;
}

Expr Context::transparent(Expr e) {
  e = inliner(e);
  for (Expr node : topological_order({{e}})) {
    if (node->op == Op::Arg) throw NeedsArguments();
  }
  return e;
}

}  // namespace fencil::elaboration
