#include "frontend/cpp/memory.hpp"

#include <array>
#include <utility>

#include <algorithm>
#include "frontend/support/error.hpp"

namespace fencil::cpp {

Value Memory::allocate(Value initial) {
  cells_.push_back(std::move(initial));
  return {.kind = Kind::Place, .cell = cells_.size() - 1};
}

Value Memory::part_of(Value place, size_t index) {
  if (place.is(Kind::Choice)) {
    for (Value& side : std::span(place.parts).subspan(1)) side = part_of(std::move(side), index);
  } else {
    place.path.push_back(index);
  }
  return place;
}

Value Memory::element_of(const Value& place, const Value& index, size_t size) {
  const Value wide = emitter_.convert(index, DType::Int64);
  if (size == 0 || (wide.constant && static_cast<uint64_t>(wide.constant->bits) >= size)) {
    throw Refusal(fmt::format("an array of {} has no element {}", size,
                              wide.constant ? wide.constant->text() : "at all"),
                  "elements count from 0");
  }
  if (wide.constant) return part_of(place, wide.constant->bits);
  picking_counters |= wide.counters;
  const auto among = [&](const auto& self, size_t first, size_t last) -> Value {
    if (last - first == 1) return part_of(place, first);
    const size_t middle = (first + last) / 2;
    const Value below =
        emitter_.compute(Op::Lt, {wide, Value::number(Scalar::of(DType::Int64, middle))});
    return emitter_.merge(below, self(self, first, middle), self(self, middle, last));
  };
  return among(among, 0, size);
}

Value& Memory::find(const Value& place) {
  if (!place.is(Kind::Place))
    throw Refusal("this uses a reference that is not bound yet",
                  "initialize it from another variable");
  Value* slot = &cells_[place.cell];
  for (const size_t index : place.path) {
    if (!slot->is(Kind::Record) || index >= slot->parts.size())
      throw Refusal("this uses a part of an object that is not initialized yet",
                    "initialize it from another variable");
    slot = &slot->parts[index];
  }
  return *slot;
}

Value Memory::current(Value value) {
  if (value.is(Kind::Number) && value.is_parameter)
    return emitter_.number(value.text, value.dtype, false);
  if (value.is(Kind::Record)) {
    for (Value& part : value.parts) part = current(std::move(part));
  }
  return value;
}

Value Memory::load(const Value& place, bool as_target) {
  if (!place.is(Kind::Choice)) return as_target ? find(place) : current(find(place));
  return emitter_.merge(place.parts[0], load(place.parts[1]), load(place.parts[2]));
}

Value Memory::take(const Value& place) {
  const auto points_back = [&](const auto& self, const Value& value) -> bool {
    return (value.is(Kind::Place) && value.cell == place.cell) ||
           std::ranges::any_of(value.parts, [&](const Value& part) { return self(self, part); });
  };
  if (points_back(points_back, find(place)))
    throw Refusal("this object holds a reference to a part of itself",
                  "use a member function in its place");
  return std::move(find(place));
}

void Memory::assign(Value& slot, const Value& value) {
  if (slot.is(Kind::Number) && slot.is_parameter) {
    if (value.varies) {
      throw Refusal(fmt::format("the scalar `{}` cannot hold a value that varies with the position",
                                slot.text),
                    "combine all positions with `fold`");
    }
    statement(slot.text + " <- " + emitter_.text_of(value) + ";");
  } else if (slot.is(Kind::Handle) && slot.is_parameter) {
    throw Refusal("a field cannot be made to refer to something else",
                  "copy it into an `iterator` first");
  } else if (slot.is(Kind::Record) && value.is(Kind::Record)) {
    for (size_t n = 0; n < slot.parts.size(); ++n) assign(slot.parts[n], value.parts[n]);
  } else {
    slot = value;
  }
}

void Memory::store(const Value& place, const Value& value) {
  if (place.is(Kind::Choice)) {
    const auto side = [&](size_t n) {
      return [&, n] { return store(place.parts[n], value), Value(); };
    };
    branch(place.parts[0], side(1), side(2));
    return;
  }
  Value& slot = find(place);
  if (place.cell < first_writable_) {
    throw Refusal("the function of a `lift`, a `scan` or a list changes a variable outside itself",
                  "return the value; `scan` and `reduce` carry a state");
  }
  remember(place.cell, cells_[place.cell]);
  assign(slot, value);
}

void Memory::remember(size_t cell, const Value& value) {
  if (!arms_.empty() && cell < arms_.back().first_own) arms_.back().before.try_emplace(cell, value);
}

void Memory::set_cell(size_t n, Value value) {
  remember(n, cells_[n]);
  cells_[n] = std::move(value);
}

std::map<size_t, Value> Memory::try_arm(const Value& condition, bool is_taken, const Branch& body,
                                        Value& result) {
  arms_.push_back({condition, is_taken, cells_.size()});
  result = body();
  std::map<size_t, Value> changed = std::move(arms_.back().before);
  arms_.pop_back();
  for (auto& [cell, value] : changed) std::swap(cells_[cell], value);
  return changed;
}

Value Memory::branch(const Value& condition, const Branch& taken, const Branch& other) {
  if (condition.constant) return condition.is_always(true) ? taken() : other();
  emitter_.text_of(condition);
  const size_t mark = emitter_.mark;
  std::array<Value, 2> results;
  std::array changes = {try_arm(condition, true, taken, results[0]),
                        try_arm(condition, false, other, results[1])};
  emitter_.mark = mark;
  for (const int side : {0, 1}) {
    for (const auto& entry : changes[side])
      changes[1 - side].try_emplace(entry.first, cells_[entry.first]);
  }
  for (const auto& [cell, value] : changes[0])
    set_cell(cell, emitter_.merge(condition, value, changes[1].at(cell)));
  return emitter_.merge(condition, results[0], results[1]);
}

Value Memory::isolated(const Branch& body) {
  const size_t outer = std::exchange(first_writable_, cells_.size());
  const size_t outer_arm = std::exchange(first_own_arm_, arms_.size());
  Value result = body();
  first_writable_ = outer;
  first_own_arm_ = outer_arm;
  return result;
}

Values Memory::conditions(size_t first) {
  Values all;
  for (const Arm& arm : std::span(arms_).subspan(first)) {
    if (arm.condition.constant) continue;
    all.push_back(arm.is_taken ? arm.condition : emitter_.compute(Op::Not, {arm.condition}));
  }
  return all;
}

void Memory::statement(const std::string& text) { emitter_.statement(text, conditions(0)); }

Value Memory::where_reached(Value value) {
  const Values all = conditions(first_own_arm_);
  for (auto condition = all.rbegin(); condition != all.rend(); ++condition)
    value = emitter_.merge(*condition, value, Value::boolean(false));
  return value;
}

std::map<size_t, Value> Memory::changes_of(const Branch& body) {
  Value result;
  return try_arm(Value::boolean(true), true, body, result);
}

Memory::Savepoint Memory::save() {
  arms_.push_back({Value::boolean(true), true, cells_.size()});
  return {arms_.size() - 1, first_writable_, first_own_arm_};
}

void Memory::commit() {
  const Arm arm = std::move(arms_.back());
  arms_.pop_back();
  for (const auto& [cell, value] : arm.before) remember(cell, value);
}

void Memory::roll_back(const Savepoint& saved) {
  for (; arms_.size() > saved.arms; arms_.pop_back()) {
    for (auto& [cell, value] : arms_.back().before) cells_[cell] = std::move(value);
  }
  first_writable_ = saved.first_writable;
  first_own_arm_ = saved.first_own_arm;
}

}  // namespace fencil::cpp
