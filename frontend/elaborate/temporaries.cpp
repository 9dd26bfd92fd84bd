#include "frontend/elaborate/temporaries.hpp"

#include <algorithm>

#include "frontend/elaborate/builtins.hpp"
#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/scan_ranges.hpp"

namespace fencil::elaboration {
namespace {

Value with_types_of(Context& c, const Value& like, Value value) {
  if (!like.is(Value::Kind::Tuple))
    return Value::number(convert(c, c.number(std::move(value)), like.expr->dtype, "the temporary"));
  if (!value.is(Value::Kind::Tuple) || value.parts.size() != like.parts.size())
    c.mismatch(describe(c.module, like), value);
  for (size_t i = 0; i < like.parts.size(); ++i)
    value.parts[i] = with_types_of(c, like.parts[i], std::move(value.parts[i]));
  return value;
}

void add_readings(Value& value, Extent levels, std::vector<Reading>& readings) {
  if (value.expr) readings.push_back({&value.expr, levels});
  for (Value& part : value.parts) add_readings(part, levels, readings);
}

}  // namespace

Value new_temporary(Context& context, const syntax::Type& type) {
  if (type.components.empty()) return Value::number(context.module.missing(type.dtype));
  Values parts(type.components.size());
  std::ranges::transform(type.components, parts.begin(),
                         [&](const syntax::Type& part) { return new_temporary(context, part); });
  return context.tuple(std::move(parts));
}

Value with_assigned(Context& context, Value old, std::span<const int64_t> subscripts,
                    const std::vector<AxisRange>& set, const Value& value) {
  if (!subscripts.empty()) {
    Value part = component_of(context, old, Value::number(context.module.integer(subscripts[0])));
    old.parts[subscripts[0]] =
        with_assigned(context, std::move(part), subscripts.subspan(1), set, value);
    return old;
  }
  Value typed = with_types_of(context, old, value);
  if (const auto levels = std::ranges::find(set, context.module.vertical, &AxisRange::axis);
      levels != set.end()) {
    std::vector<Reading> readings;
    add_readings(typed, {levels->lb, levels->ub}, readings);
    infer_scan_ranges(context, readings);
  }
  return concat_where(context, {.kind = Value::Kind::Set, .ranges = set}, std::move(typed),
                      std::move(old));
}

}  // namespace fencil::elaboration
