#include "frontend/cpp/carried.hpp"

#include <utility>

namespace fencil::cpp {
namespace {

/// Calls `visit(kind, part)` for each part of `value` that `shape` marks as carried.
void for_carried(const Value& shape, Value& value,
                 const std::function<void(const Value&, Value&)>& visit) {
  if (shape.is(Kind::Number)) visit(shape, value);
  if (!shape.is(Kind::Record)) return;
  if (!value.is(Kind::Record)) value = Value::record(Values(shape.parts.size()));
  for (size_t n = 0; n < shape.parts.size(); ++n)
    for_carried(shape.parts[n], value.parts[n], visit);
}

}  // namespace

bool Carried::widen(const std::map<size_t, Value>& after) {
  bool is_new = false;
  for (const auto& [cell, value] : after) {
    if (widen(shapes_[cell], memory_.cell(cell), value)) is_new = true;
  }
  return is_new;
}

bool Carried::widen(Value& shape, const Value& before, const Value& after) const {
  if (after == before || after.is(Kind::Unset)) return false;
  if (after.is(Kind::Record)) {
    bool is_new = !shape.is(Kind::Record);
    if (is_new) shape = Value::record(Values(after.parts.size()));
    for (size_t n = 0; n < after.parts.size(); ++n) {
      if (widen(shape.parts[n], before.is(Kind::Record) ? before.parts[n] : Value(),
                after.parts[n]))
        is_new = true;
    }
    return is_new;
  }
  if (!after.is(Kind::Number)) {
    throw Refusal(
        "a loop whose rounds are not known changes an iterator, a list, an index set or a "
        "reference",
        "change a number instead, such as the offset in `u(K + k)`");
  }
  if (shape.is(Kind::Number)) return after.varies && !std::exchange(shape.varies, true);
  const bool counts = !is_float(after.dtype) && (before.constant || before.counters != 0);
  shape = {.kind = Kind::Number,
           .dtype = after.dtype,
           .varies = before.varies || after.varies,
           .counters = counts ? before.counters | counter_ : 0};
  return true;
}

Values Carried::kinds() const {
  Values all;
  for (const auto& entry : shapes_) {
    Value unused;
    for_carried(entry.second, unused, [&](const Value& kind, Value&) { all.push_back(kind); });
  }
  return all;
}

Values Carried::values() const {
  Values all;
  for (const auto& [cell, shape] : shapes_) {
    Value whole = memory_.cell(cell);
    for_carried(shape, whole, [&](const Value& kind, const Value& part) {
      all.push_back(part.is(Kind::Number) ? part : Value::number(Scalar::of(kind.dtype, 0)));
    });
  }
  return all;
}

void Carried::set(const Values& values) {
  auto next = values.begin();
  for (const auto& [cell, shape] : shapes_) {
    Value whole = memory_.cell(cell);
    for_carried(shape, whole, [&](const Value&, Value& part) { part = *next++; });
    memory_.set_cell(cell, std::move(whole));
  }
}

}  // namespace fencil::cpp
