#include "frontend/elaborate/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontend/elaborate/lists.hpp"
#include "frontend/elaborate/truncation.hpp"
#include "frontend/ir/branches.hpp"

namespace fencil::elaboration {
namespace {

using Kind = Value::Kind;

/// Returns a cast that keeps the low bits of an integer. The core IR's own Cast saturates.
Expr wrapped(Module& m, Expr e, DType to) {
  if (!is_integer(e->dtype) || !is_integer(to) || widens_to(e->dtype, to)) return m.cast(e, to);
  const auto with_other_sign = [&](Expr x, DType other) {
    const int64_t top = std::numeric_limits<int64_t>::min();
    Expr low = m.apply(Op::And, x, m.literal({x->dtype, ~top}));
    Expr kept = m.cast(low, other);
    return m.choose(Op::Select, m.apply(Op::Eq, low, x), kept,
                    m.apply(Op::Or, kept, m.literal({other, top})));
  };
  Expr bits =
      e->dtype == DType::UInt64 ? with_other_sign(e, DType::Int64) : m.cast(e, DType::Int64);
  if (size_of(to) == 8) return to == DType::Int64 ? bits : with_other_sign(bits, to);
  const int64_t values = int64_t{1} << 8 * size_of(to);
  Expr bias = m.integer(is_signed(to) ? values / 2 : 0);
  Expr low = m.apply(Op::And, m.apply(Op::Add, bits, bias), m.integer(values - 1));
  return m.cast(m.apply(Op::Sub, low, bias), to);
}

/// Returns how `number` fits the type `to` that it was promoted to. Only an integer made of
/// literals can fail to fit.
LiteralFit fit_in(Context& c, const Value& number, DType to) {
  Expr e = number.expr;
  if (!number.weak || !is_integer(e->dtype) || !is_integer(to) || e->dtype == to) return {};
  if (const std::optional<LiteralFit> fit = c.literals.fit(e, to)) return *fit;
  return c.literals.fit(c.transparent(e), to).value_or(LiteralFit{.is_certain = false});
}

bool surely_fits(Context& c, const Value& number, DType to) {
  const LiteralFit fit = fit_in(c, number, to);
  return fit.is_certain && !fit.misfit;
}

/// Casts `e` branch by branch, so that a short choice between literals remains a choice between
/// literals.
Expr cast_branches(Module& m, Expr e, DType to, int depth = 8) {
  if (depth == 0 || e->op != Op::If || !((*e)[1]->is_literal() || (*e)[2]->is_literal()))
    return m.cast(e, to);
  return m.choose(Op::If, (*e)[0], cast_branches(m, (*e)[1], to, depth - 1),
                  cast_branches(m, (*e)[2], to, depth - 1));
}

/// Converts `number` to `to`, the type that promotion gave. Refuses a literal that does not fit.
Expr coerce(Context& c, const Value& number, DType to) {
  Expr e = number.expr;
  const LiteralFit fit = fit_in(c, number, to);
  if (fit.misfit) {
    c.refuse(
        fmt::format("the {} {} does not fit {}", e->is_literal() ? "literal" : "possible value",
                    fit.misfit->text(), name_of(to)),
        "cast the other operand to a wider type");
  }
  warn_of_truncation(c, number, to);
  if (!number.weak || e->dtype == to) return c.module.cast(e, to);
  // An uncertain value wraps, as if it had been computed in the type `to`.
  return fit.is_certain ? cast_branches(c.module, e, to) : wrapped(c.module, e, to);
}

/// Compares a uint64 with a signed integer exactly, although no type holds both.
Expr compare_across_signs(Module& m, Op op, Expr a, Expr b) {
  const bool left_signed = is_signed(a->dtype);
  Expr negative = m.apply(Op::Lt, m.cast(left_signed ? a : b, DType::Int64), m.integer(0));
  return m.choose(Op::Select, negative,
                  m.apply(op, m.integer(!left_signed), m.integer(left_signed)),
                  m.apply(op, m.cast(a, DType::UInt64), m.cast(b, DType::UInt64)));
}

Value negate_large_literal(Context& c, Expr literal) {
  if (literal->attr != std::numeric_limits<int64_t>::min())
    c.refuse("this integer does not fit 64 bits");
  return Value::number(c.module.integer(literal->attr), true);
}

Value apply_to_numbers(Context& c, Op op, Values operands) {
  for (Value& operand : operands) operand = c.number(std::move(operand));
  Expr a = operands.front().expr;
  Expr b = operands.back().expr;
  const bool weak = std::ranges::all_of(operands, &Value::weak);
  if (op == Op::Neg && weak && a->is_literal() && a->dtype == DType::UInt64)
    return negate_large_literal(c, a);
  if (op == Op::Power && weak && is_integer(a->dtype) && b->dtype == DType::Int64 &&
      b->is_literal() && b->attr < 0) {
    c.refuse("an integer has no negative power", "make the base a float, as in `power(10.0, -3)`");
  }

  DType dtype = common_type(operands);
  switch (op == Op::Fma ? OpKind::Math : info_of(op).kind) {
    case OpKind::Arithmetic:
      if (dtype == DType::Bool) op = on_bools(c, op);
      break;
    case OpKind::Comparison:
      if (!surely_fits(c, operands[0], dtype) || !surely_fits(c, operands[1], dtype))
        dtype = promote(a->dtype, b->dtype);
      if (is_float(dtype) && is_integer(a->dtype) && is_integer(b->dtype)) {
        return Value::number(c.located(compare_across_signs(c.module, op, a, b)));
      }
      break;
    case OpKind::Logical:
      if (is_float(dtype) || (op == Op::Not && dtype != DType::Bool)) {
        c.refuse(fmt::format("`{}` needs bools, but gets {}", info_of(op).name, name_of(dtype)),
                 "compare first, as in `x != 0`");
      }
      break;
    default: dtype = promote(dtype, DType::Float32);
  }
  std::vector<Expr> converted(operands.size());
  std::ranges::transform(operands, converted.begin(),
                         [&](const Value& v) { return coerce(c, v, dtype); });
  Expr result = c.located(c.module.apply(op, std::move(converted)));
  return with_truncation(Value::number(result, weak && result->dtype != DType::Bool), op, operands);
}

Expr contains(Module& m, const AxisRange& range) {
  Expr i = m.index(range.axis);
  Expr within = m.between(range.lb, i, range.ub);
  if (range.step->is(1) && range.width->is(1)) return within;
  Expr phase = m.apply(Op::Mod, m.apply(Op::Sub, i, range.lb), range.step);
  within = m.apply(Op::And, within, m.apply(Op::Gt, range.step, m.integer(0)));
  return m.apply(Op::And, within, m.apply(Op::Lt, phase, range.width));
}

/// An axis in a comparison is its index, and an index set in a logical operation is its condition.
Value as_operand(Context& c, OpKind kind, Value value) {
  if (kind == OpKind::Comparison && value.is(Kind::Axis))
    return Value::number(c.module.index(value.id));
  if (kind != OpKind::Logical || !value.is(Kind::Set)) return value;
  Expr inside = c.module.boolean(true);
  for (const AxisRange& range : value.ranges)
    inside = c.module.apply(Op::And, inside, contains(c.module, range));
  return Value::number(inside);
}

using Merge = std::function<Expr(Expr, Expr, Expr)>;

/// `values` holds a condition and two branches; `merge` gets them as numbers of the right types.
Value merge_branches(Context& c, Values values, const Merge& merge) {
  return map_over_lists(c, std::move(values), [&](Values v) {
    if (v[1].is(Kind::Tuple) || v[2].is(Kind::Tuple)) {
      if (v[1].kind != v[2].kind || v[1].parts.size() != v[2].parts.size()) {
        c.refuse(fmt::format("one branch is {} and the other is {}", describe(c.module, v[1]),
                             describe(c.module, v[2])));
      }
      for (size_t i = 0; i < v[1].parts.size(); ++i) {
        v[1].parts[i] = merge_branches(c, {v[0], v[1].parts[i], v[2].parts[i]}, merge);
      }
      return v[1];
    }
    if (!v[0].is(Kind::Number) || v[0].expr->dtype != DType::Bool) {
      c.refuse(
          fmt::format("a condition must be a bool, but this one is {}", describe(c.module, v[0])),
          "compare first, as in `x != 0`");
    }
    const DType dtype = common_type({v[1], v[2]});
    Expr merged = merge(v[0].expr, coerce(c, v[1], dtype), coerce(c, v[2], dtype));
    return with_truncation(Value::number(c.located(merged), v[1].weak && v[2].weak), Op::If, v);
  });
}

}  // namespace

DType common_type(const Values& numbers) {
  std::optional<DType> strong;
  std::optional<DType> weak;
  for (const Value& number : numbers) {
    std::optional<DType>& side = number.weak ? weak : strong;
    const DType before = side.value_or(DType::Bool);
    side = promote(before, number.expr->dtype);
    // A literal that needs a uint64 and a signed literal give a uint64, where promote() would give
    // a float.
    if (number.weak && is_float(*side) && !is_float(before) && !is_float(number.expr->dtype))
      side = DType::UInt64;
  }
  if (!strong || !weak) return strong ? *strong : *weak;
  return *strong == DType::Bool || (is_float(*weak) && !is_float(*strong)) ? *weak : *strong;
}

Expr convert(Context& context, const Value& number, DType to, std::string_view what) {
  const DType from = number.expr->dtype;
  const bool holds =
      number.weak ? to != DType::Bool && (is_float(to) || !is_float(from)) : widens_to(from, to);
  if (const auto misfit = fit_in(context, number, to).misfit; !holds || misfit) {
    const bool is_literal = number.weak && number.expr->is_literal();
    context.refuse(fmt::format("{} is {}, which cannot hold {}", what, name_of(to),
                               misfit       ? misfit->text()
                               : is_literal ? number.expr->literal().text()
                                            : fmt::format("every {}", name_of(from))),
                   fmt::format("convert the value with `{}(...)`", name_of(to)));
  }
  return coerce(context, number, to);
}

Op on_bools(const Context& context, Op op) {
  if (op == Op::Add || op == Op::Max || op == Op::Or) return Op::Or;
  if (op == Op::Mul || op == Op::Min || op == Op::And) return Op::And;
  context.refuse(fmt::format("`{}` is not defined on bools", info_of(op).name),
                 "convert them with `int32(...)`");
}

Value apply_op(Context& context, Op op, Values operands) {
  if (op != Op::Fma) {
    for (Value& operand : operands)
      operand = as_operand(context, info_of(op).kind, std::move(operand));
  }
  return map_over_lists(context, std::move(operands), [&](Values items) {
    return apply_to_numbers(context, op, std::move(items));
  });
}

Value clip(Context& context, Values operands) {
  return map_over_lists(context, std::move(operands), [&](Values v) {
    for (Value& operand : v) operand = context.number(std::move(operand));
    const DType dtype = common_type(v);
    const bool weak = std::ranges::all_of(v, &Value::weak);
    const auto converted = [&](const Value& operand) {
      return Value::number(coerce(context, operand, dtype), weak);
    };
    Value result = converted(v[0]);
    for (const auto& [op, limit] : {std::pair(Op::Max, v[1]), std::pair(Op::Min, v[2])}) {
      // A literal limit that lies beyond the type on its own side limits nothing.
      const bool is_idle =
          limit.expr->is_literal() && fit_in(context, limit, dtype).misfit &&
          (is_signed(limit.expr->dtype) && limit.expr->attr < 0) == (op == Op::Max);
      if (!is_idle) result = apply_to_numbers(context, op, {result, converted(limit)});
    }
    return result;
  });
}

Value round_value(Context& context, Values operands) {
  if (operands.empty() || operands.size() > 2)
    context.refuse(fmt::format("`round` takes 1 or 2 arguments, but gets {}", operands.size()));
  if (operands.size() == 1) return apply_op(context, Op::Round, std::move(operands));
  Expr count = context.integer(operands[1], "the number of decimals");
  if (!count->is_literal())
    context.refuse("the number of decimals must be a constant",
                   "for a scale that varies, write `round(x * scale) / scale`");
  const int64_t decimals = count->attr;
  const Value scale =
      Value::number(context.module.literal(Scalar::of(
                        DType::Float64, std::pow(10.0, std::abs(static_cast<double>(decimals))))),
                    true);
  return map_over_lists(context, {operands[0]}, [&](const Values& items) {
    const Value x = context.number(items[0]);
    const DType dtype = x.expr->dtype;
    if (!is_float(dtype) && decimals >= 0) return apply_op(context, Op::Round, {x});
    const auto [there, back] =
        decimals < 0 ? std::pair(Op::Div, Op::Mul) : std::pair(Op::Mul, Op::Div);
    const Value whole = apply_op(context, Op::Round, {apply_op(context, there, {x, scale})});
    return Value::number(context.module.cast(apply_op(context, back, {whole, scale}).expr, dtype),
                         x.weak);
  });
}

Value cast_value(Context& context, Value value, DType to, bool wraps) {
  return map_over_lists(context, {std::move(value)}, [&](Values items) {
    warn_of_truncation(context, items[0], to);
    if (items[0].is(Kind::Number))
      return Value::number(wraps ? wrapped(context.module, items[0].expr, to)
                                 : context.module.cast(items[0].expr, to));
    for (Value& part : items[0].parts) part = cast_value(context, std::move(part), to, wraps);
    return items[0];
  });
}

Value choose(Context& context, Op op, Value condition, Value a, Value b) {
  condition = as_operand(context, OpKind::Logical, std::move(condition));
  return merge_branches(
      context, {std::move(condition), std::move(a), std::move(b)},
      [&](Expr test, Expr x, Expr y) { return context.module.choose(op, test, x, y); });
}

Value concat_where(Context& context, Value region, Value inside, Value outside) {
  Module& m = context.module;
  const bool is_box =
      region.is(Kind::Set) && std::ranges::all_of(region.ranges, [](const AxisRange& range) {
        return range.step->is(1) && range.width->is(1);
      });
  const std::vector<AxisRange> box = region.ranges;
  region = as_operand(context, OpKind::Logical, std::move(region));
  return merge_branches(context, {std::move(region), std::move(inside), std::move(outside)},
                        [&](Expr condition, Expr a, Expr b) {
                          if (!is_box) return split_by(m, context.transparent(condition), a, b);
                          for (auto r = box.rbegin(); r != box.rend(); ++r)
                            a = m.where(r->axis, r->lb, r->ub, a, b);
                          return a;
                        });
}

}  // namespace fencil::elaboration
