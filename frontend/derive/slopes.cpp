#include "frontend/derive/slopes.hpp"

#include <algorithm>
#include <numbers>

#include "frontend/ir/column_reductions.hpp"

namespace fencil::derive {
namespace {

/// Lets a slope be written as a formula.
struct Formula {
  Module& m;
  Expr e;

  Formula of(double value) const { return {m, constant(m, e->dtype, value)}; }
  Formula then(Op op) const { return {m, m.apply(op, {e})}; }
  Formula with(Op op, Formula other) const { return {m, m.apply(op, e, other.e)}; }
  Formula with(Op op, double value) const { return with(op, of(value)); }
  Formula choose(Formula a, Formula b) const { return {m, m.choose(Op::Select, e, a.e, b.e)}; }
};

Formula operator+(Formula a, auto b) { return a.with(Op::Add, b); }
Formula operator-(Formula a, auto b) { return a.with(Op::Sub, b); }
Formula operator*(Formula a, auto b) { return a.with(Op::Mul, b); }
Formula operator/(Formula a, Formula b) { return a.with(Op::Div, b); }
Formula operator-(double a, Formula b) { return b.of(a) - b; }
Formula operator/(double a, Formula b) { return b.of(a) / b; }
Formula operator-(Formula a) { return a.then(Op::Neg); }

/// The slope of the logarithm of the gamma function. A small argument is reflected, and then raised
/// until the asymptotic series is exact to rounding.
Formula digamma(Formula x) {
  constexpr int kRaised = 12;
  constexpr std::array kSeries = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                  1.0 / 252, -1.0 / 120,     1.0 / 12};
  const Formula is_small = x.with(Op::Lt, 0.5);
  const Formula start = is_small.choose(1 - x, x);
  const Formula y = start + kRaised;
  Expr series = x.of(0).e;
  for (const double coefficient : kSeries)
    series = ((Formula{x.m, series} + coefficient) / (y * y)).e;
  Expr value = (y.then(Op::Log) - 0.5 / y - Formula{x.m, series}).e;
  for (int n = 0; n < kRaised; ++n) value = (Formula{x.m, value} - 1 / (start + n)).e;
  const Formula angle = (x - x.then(Op::Round)) * std::numbers::pi;
  return Formula{x.m, value} - is_small.choose(std::numbers::pi / angle.then(Op::Tan), x.of(0));
}

Formula slope_of_power(Formula a, Formula b, Formula result, size_t i) {
  if (i == 1) return a.with(Op::Eq, 0).choose(a.of(1), a).then(Op::Log) * result;
  const Formula lower = b - 1;
  const Formula slope = b * (lower.e == b.of(1).e ? a : a.with(Op::Power, lower));
  return b.with(Op::Eq, 0).choose(a.of(0), slope);
}

Formula slope_of(Module& m, Expr e, size_t i) {
  const Formula result{m, e};
  const Formula a{m, e->operands.front()};
  const Formula b{m, (*e)[std::min<size_t>(1, e->operands.size() - 1)]};
  switch (e->op) {
    case Op::Fma:
    case Op::Mul: return i == 0 ? b : a;
    case Op::Div: return i == 0 ? 1 / b : -result * (1 / b);
    case Op::Mod: return -a.with(Op::FloorDiv, b);
    case Op::Fmod: return -((a - result) / b).then(Op::Round);
    case Op::Power: return slope_of_power(a, b, result, i);
    case Op::Abs: return a.with(Op::Ge, 0).choose(a.of(1), a.of(-1));
    case Op::Sqrt: return 0.5 / result;
    case Op::Cbrt: return 1 / (result * result * 3);
    case Op::Exp: return result;
    case Op::Expm1: return result + 1;
    case Op::Log: return 1 / a;
    case Op::Log2: return std::numbers::log2e / a;
    case Op::Log10: return std::numbers::log10e / a;
    case Op::Log1p: return 1 / (a + 1);
    case Op::Gamma: return result * digamma(a);
    case Op::Sin: return a.then(Op::Cos);
    case Op::Cos: return -a.then(Op::Sin);
    case Op::Tan: return result * result + 1;
    case Op::ArcSin: return 1 / ((1 - a) * (a + 1)).then(Op::Sqrt);
    case Op::ArcCos: return -1 / ((1 - a) * (a + 1)).then(Op::Sqrt);
    case Op::ArcTan: return 1 / (a * a + 1);
    case Op::Sinh: return a.then(Op::Cosh);
    case Op::Cosh: return a.then(Op::Sinh);
    case Op::Tanh: return (1 - result) * (result + 1);
    case Op::ArcSinh: return 1 / a.with(Op::Hypot, 1);
    case Op::ArcCosh: return 1 / ((a - 1) * (a + 1)).then(Op::Sqrt);
    case Op::ArcTanh: return 1 / ((1 - a) * (a + 1));
    case Op::ArcTan2: return (i == 0 ? b : -a) / (a * a + b * b);
    case Op::Hypot: return result.with(Op::Eq, 0).choose(a.of(0.5), (i == 0 ? a : b) / result);
    case Op::Erf:
    case Op::Erfc:
      return (-(a * a)).then(Op::Exp) * ((e->op == Op::Erf ? 2 : -2) * std::numbers::inv_sqrtpi);
    default: throw InternalError("an operation has no slope");
  }
}

/// Whether operand `i` goes into the result as it is.
bool is_added(Expr e, size_t i) {
  if (e->op == Op::Fma) return i == 2;
  return e->op == Op::Add ||
         (i == 0 && (e->op == Op::Sub || e->op == Op::Mod || e->op == Op::Fmod));
}

bool is_plain_number(Expr e) {
  return e->is_literal() && apply(Op::IsFinite, {{e->literal()}}).bits != 0;
}

}  // namespace

Expr constant(Module& m, DType dtype, double value) {
  return m.cast(m.literal(Scalar::of(DType::Float64, value)), dtype);
}

Expr zero_like(Module& m, Expr e) { return constant(m, e->dtype, 0); }

Expr is_nonzero(Module& m, Expr change) { return m.apply(Op::Ne, change, zero_like(m, change)); }

Expr plus(Module& m, Expr a, Expr b) {
  if (!a || !b) return a ? a : b;
  return b->op == Op::Neg ? m.apply(Op::Sub, a, (*b)[0]) : m.apply(Op::Add, a, b);
}

Expr scaled(Module& m, Expr change, Expr slope) {
  if (!change) return nullptr;
  Expr one = constant(m, change->dtype, 1);
  Expr product = change == one ? slope : slope == one ? change : m.apply(Op::Mul, change, slope);
  if (is_plain_number(slope)) return product;
  return m.choose(Op::If, is_nonzero(m, change), product, zero_like(m, change));
}

Expr only_if(Module& m, Expr condition, Expr change) {
  if (!change || condition->is(1)) return change;
  Expr zero = zero_like(m, change);
  const std::vector<Expr> nodes = topological_order({{condition}});
  const auto reads_values = [](Expr e) {
    return (e->op == Op::Field && !e->axes.empty()) || e->op == Op::Get;
  };
  if (std::ranges::any_of(nodes, reads_values))
    return m.choose(Op::If, is_nonzero(m, change), m.choose(Op::If, condition, change, zero), zero);
  // A host may have left out rows of a table.
  if (std::ranges::count(nodes, Op::Neighbor, &Node::op) > 0)
    condition = m.choose(Op::If, m.boolean(true), condition, m.boolean(false));
  return m.choose(Op::If, condition, change, zero);
}

Expr times_slope(Module& m, Expr e, size_t i, Expr change, const View& view) {
  if (!change || is_added(e, i)) return change;
  if (e->op == Op::Neg || e->op == Op::Sub)
    return change->op == Op::Neg ? (*change)[0] : m.apply(Op::Neg, {change});
  if (e->op != Op::Min && e->op != Op::Max) return scaled(m, change, view(slope_of(m, e, i).e));
  // Operands that are equal share the change.
  const Formula own{m, (*e)[i]};
  const Formula share = own.with(Op::Eq, {m, (*e)[1 - i]}).choose(own.of(0.5), own.of(1));
  return scaled(m, only_if(m, view(m.apply(Op::Eq, own.e, e)), change), view(share.e));
}

std::optional<ColumnReduction> as_column_reduction(Module& m, Expr e) {
  if (e->op != Op::At || (*e)[1]->op != Op::Get) return std::nullopt;
  Expr scan = (*(*e)[1])[0];
  if (scan->op != Op::Scan || scan->ref != e->ref || scan->states() != 1) return std::nullopt;
  Expr next = scan->nexts()[0];
  if ((next->op != Op::Add && next->op != Op::Min && next->op != Op::Max) ||
      (*next)[1]->uses(scan->variable()))
    return std::nullopt;
  const ColumnReduction found{next->op, (*next)[1], {(*scan)[0], (*scan)[1]}};
  if (last_of_column(m, found.op, found.term, found.levels) != e) return std::nullopt;
  return found;
}

Expr as_mean_of_ties(Module& m, Expr e) {
  const auto mean = [&](Expr term, Expr extreme, const auto& sum) {
    Expr is_tie = m.apply(Op::Eq, term, extreme);
    Expr count = m.apply(Op::Max, sum(m.cast(is_tie, e->dtype)), constant(m, e->dtype, 1));
    return m.apply(Op::Div, sum(m.choose(Op::If, is_tie, term, zero_like(m, e))), count);
  };
  if (e->op == Op::Reduce && e->reduction() != Op::Add) {
    const int variable = m.new_variable();
    const auto opened = [&](size_t i) {
      return m.substitute((*e)[i], e->variable(), {{m.var(variable, DType::Int64)}});
    };
    return mean(opened(1), e,
                [&](Expr term) { return m.reduce(Op::Add, e->ref, variable, opened(0), term); });
  }
  const std::optional<ColumnReduction> column = as_column_reduction(m, e);
  if (!column || column->op == Op::Add) return nullptr;
  return mean(column->term, e,
              [&](Expr term) { return last_of_column(m, Op::Add, term, column->levels); });
}

}  // namespace fencil::derive
