#include "frontend/cpp/emitter.hpp"

#include <algorithm>
#include <utility>

#include "frontend/support/source.hpp"
#include "frontend/text/lexer.hpp"

namespace fencil::cpp {
namespace {

constexpr size_t kMostBytes = size_t{32} << 20;

bool any_varies(const Values& values) { return std::ranges::any_of(values, &Value::varies); }

/// Returns `made`, which is computed from `operands`, with their counters.
Value counted(Value made, const Values& operands) {
  const auto is_data = [](const Value& operand) {
    return !operand.constant && operand.counters == 0;
  };
  if (std::ranges::any_of(operands, is_data)) return made;
  for (const Value& operand : operands) made.counters |= operand.counters;
  return made;
}

}  // namespace

std::string quoted(const std::string& name) {
  if (std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0 || c == '$'; }))
    throw Refusal("the name `" + name + "` is not plain ASCII", "use letters, digits and `_`");
  return spelled(name);
}

std::string Emitter::plain_text_of(const Value& value) {
  if (value.is(Kind::Number) || value.is(Kind::Handle)) return value.text;
  if (value.is(Kind::Unset))
    throw Refusal("this uses a value that has not been set", "initialize it");
  if (!value.is(Kind::Record) || value.parts.empty()) {
    throw Refusal("a field, a list or a state cannot hold this value",
                  "use a number, or a struct or an array of numbers with no empty part");
  }
  std::vector<std::string> parts(value.parts.size());
  std::ranges::transform(value.parts, parts.begin(), plain_text_of);
  return "{" + join(parts) + "}";
}

std::string Emitter::text_of(const Value& value) const {
  for (const Value& part : value.parts) text_of(part);
  // A captured value that varies would move when the stencil is shifted, but in C++ it would stay.
  if (value.varies && value.depth < depth() &&
      std::ranges::any_of(std::span(scopes_).subspan(value.depth + 1), &Scope::is_stencil)) {
    throw Refusal(
        "the function of a `lift` or a `scan` captures a value that varies with the position",
        "pass it as an iterator, as in `lift(f)(u)`; only scalars can be captured");
  }
  return plain_text_of(value);
}

Value Emitter::fresh(bool varies) {
  // C++ reserves such names, so no parameter has one.
  return {.kind = Kind::Handle,
          .text = "t__" + std::to_string(++names_),
          .varies = varies,
          .depth = depth()};
}

void Emitter::write(const std::string& line) {
  scopes_.back().text += fmt::format("#{}\n{}\n", mark, line);
  bytes_ += line.size();
  if (bytes_ > kMostBytes)
    throw Refusal("the fencil grows too large when its loops and calls are expanded",
                  "use `lift` or `scan` for what repeats");
}

Value Emitter::define(const std::string& text, bool varies) {
  Value made = fresh(varies);
  write(depth() == 0 ? made.text + " = " + text + ";" : "let " + made.text + " = " + text + " in");
  return made;
}

Value Emitter::number(const std::string& text, DType dtype, bool varies) {
  Value made = define(text, varies);
  made.kind = Kind::Number;
  made.dtype = dtype;
  return made;
}

Value Emitter::compute(Op op, const Values& operands) {
  const OpInfo& info = info_of(op);
  std::vector<Scalar> constants;
  std::vector<std::string> texts;
  for (const Value& operand : operands) {
    texts.push_back(text_of(operand));
    if (operand.constant) constants.push_back(*operand.constant);
  }
  if (constants.size() == operands.size()) return Value::number(fencil::apply(op, constants));
  return counted(number(fmt::format("{}({})", info.name, join(texts)),
                        info.kind == OpKind::Comparison ? DType::Bool : operands[0].dtype,
                        any_varies(operands)),
                 operands);
}

Value Emitter::convert(const Value& value, DType to) {
  const std::string text = text_of(value);
  if (value.dtype == to) return value;
  if (to == DType::Bool) return compute(Op::Ne, {value, Value::number(Scalar::of(value.dtype, 0))});
  if (!value.constant)
    return counted(
        number(fmt::format("wrapping_cast({}, {})", text, name_of(to)), to, value.varies), {value});
  if (is_float(to) || is_float(value.dtype)) return Value::number(cast(*value.constant, to));
  return Value::number(dispatch(to, [&](auto zero) {
    return Scalar::of(to, static_cast<decltype(zero)>(value.constant->bits));
  }));
}

Value Emitter::shift_bits(const Value& value, const Value& count, bool left) {
  const Value factor =
      compute(Op::Power, {Value::number({DType::UInt64, 2}), convert(count, DType::UInt64)});
  const auto scaled = [&](const Value& x) {
    return convert(compute(left ? Op::Mul : Op::Div, {convert(x, DType::UInt64), factor}),
                   value.dtype);
  };
  if (left || is_unsigned(value.dtype)) return scaled(value);
  // The complement of a negative number is not negative, and shifts the same way.
  const Value zero = Value::number({value.dtype, 0});
  const Value sign = merge(compute(Op::Lt, {value, zero}), Value::number({value.dtype, -1}), zero);
  return compute(Op::Xor, {scaled(compute(Op::Xor, {value, sign})), sign});
}

Value Emitter::either(const Value& a, const Value& b) { return merge(a, Value::boolean(true), b); }

Value Emitter::merge(const Value& condition, const Value& a, const Value& b) {
  if (condition.constant) return condition.is_always(true) ? a : b;
  // A value that one branch leaves unset can be ignored, since using it would be wrong in C++ too.
  if (a == b || b.is(Kind::Unset)) return a;
  if (a.is(Kind::Unset)) return b;
  if (a.is(Kind::Place) || a.is(Kind::Choice))
    return {.kind = Kind::Choice, .parts = {condition, a, b}};
  if (a.is(Kind::Record)) {
    Value merged = a;
    for (size_t n = 0; n < a.parts.size(); ++n)
      merged.parts[n] = merge(condition, a.parts[n], b.parts[n]);
    return merged;
  }
  if (!a.is(Kind::Number)) {
    throw Refusal(
        "a condition that is not constant chooses between iterators, lists, axes, index sets or "
        "functions",
        "read a number in each branch, and choose between those");
  }
  if (a.dtype == DType::Bool && (a.is_always(true) || a == condition) && b.is_always(false))
    return condition;
  return counted(
      number(fmt::format("if {} then {} else {}", text_of(condition), text_of(a), text_of(b)),
             a.dtype, any_varies({condition, a, b})),
      {condition, a, b});
}

void Emitter::statement(const std::string& text, const Values& conditions) {
  if (depth() > 0) {
    throw Refusal(
        "the function of a `lift`, a `scan` or a list cannot assign a parameter of the fencil",
        "return the value, and assign it outside");
  }
  std::string line;
  for (const Value& condition : conditions) {
    if (condition.varies) {
      throw Refusal("this assignment is under a condition that varies with the position",
                    "choose the value instead, as in `out = condition ? a : *out`");
    }
    line += "if (" + condition.text + ") { ";
  }
  write(line + text + std::string(conditions.size(), '}'));
  ++statements;
}

Value Emitter::temporary(DType dtype) {
  Value made = fresh(false);
  made.kind = Kind::Number;
  made.dtype = dtype;
  write(fmt::format("temporary {}: {};", made.text, name_of(dtype)));
  return made;
}

void Emitter::block(const std::string& head, const std::function<void()>& body) {
  write(head + " {");
  body();
  write("}");
}

Value Emitter::function(size_t parameters, bool is_stencil,
                        const std::function<Value(Values)>& body) {
  scopes_.push_back({"", is_stencil});
  Values arguments(parameters);
  std::vector<std::string> names(parameters);
  for (size_t n = 0; n < parameters; ++n) names[n] = (arguments[n] = fresh(true)).text;
  const std::string result = text_of(body(std::move(arguments)));
  const std::string lets = std::move(scopes_.back().text);
  scopes_.pop_back();
  bytes_ -= std::min(bytes_, lets.size());
  return define(fmt::format("fn({}) ->\n{}#{}\n{}", join(names), lets, mark, result), false);
}

void Emitter::roll_back(const Savepoint& saved) {
  scopes_.resize(saved.scopes);
  scopes_.back().text.resize(saved.length);
  bytes_ = saved.bytes;
  statements = saved.statements;
  mark = saved.mark;
}

std::string Emitter::take() { return std::exchange(scopes_[0].text, {}); }

}  // namespace fencil::cpp
