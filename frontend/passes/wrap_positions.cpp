#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "frontend/ir/period.hpp"
#include "frontend/passes/passes.hpp"

namespace fencil {
namespace {

/// Rewrites the expressions of one statement for one periodic axis.
class Wrapper {
 public:
  Wrapper(Module& module, AxisId axis, std::span<const Expr> roots) : m_(module), axis_(axis) {
    const std::vector<Expr> order = topological_order(roots);
    for (Expr e : order) {
      FieldId field = e->op == Op::Field && e->axes.has(axis) ? e->ref : kNone;
      for (Expr operand : beside(e)) field = meet(field, fields_.at(operand), e->span);
      fields_[e] = e->axes.has(axis) ? field : kNone;
    }
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      if (shifted_.contains(*e) && !is_scan(*e)) {
        for (Expr operand : beside(*e)) shifted_.insert(operand);
      }
      if ((*e)->op == Op::Shift && (*e)->ref == axis) shifted_.insert((**e)[1]);
    }
  }

  void run(Statement& statement) {
    // A fold's term and the indices of its bins are computed at one position.
    const bool folds = statement.kind == Statement::Kind::Fold;
    const bool is_kept = folds && !AxisSet::of(statement.bins).has(axis_);
    for (Segment& segment : statement.segments) {
      FieldId field = is_kept ? if_along(statement.target) : kNone;
      for (const Output& output : segment.outputs)
        field = folds ? meet(field, fields_.at(output.value), segment.span) : kNone;
      for (Output& output : segment.outputs) {
        if (!folds) field = meet(if_along(output.target), fields_.at(output.value), segment.span);
        output.value = rewritten(output.value, {field});
      }
    }
  }

  /// Rewrites an expression that is no output.
  Expr operator()(Expr e) { return rewritten(e, {}); }

 private:
  struct Place {
    /// A field with the bounds that hold here, or kNone if no field is read here.
    FieldId field = kNone;
    /// Whether the position may lie outside those bounds.
    bool is_moved = false;
  };

  FieldId if_along(FieldId field) { return m_.field(field)->axes.has(axis_) ? field : kNone; }
  bool is_scan(Expr e) const { return e->op == Op::Scan && e->ref == axis_; }
  bool jumps(Expr e) const { return e->op == Op::At && e->ref == axis_; }

  /// The operands whose fields meet in `e`.
  std::span<const Expr> beside(Expr e) const {
    return std::span(e->operands).first(jumps(e) ? 1 : e->operands.size());
  }

  FieldId meet(FieldId a, FieldId b, Span span) {
    if (a == kNone || b == kNone) return std::max(a, b);
    const Period of_a = bounds_of(a);
    const Period of_b = bounds_of(b);
    if (of_a == of_b) return a;
    const auto name = [&](FieldId id) { return m_.fields[m_.origin_of(id)].name; };
    fail_at(
        span,
        fmt::format("{0} is periodic, but `{1}` has {0}: {2} .. {3} and `{4}` has {0}: {5} .. {6}",
                    m_.axes[axis_].name, name(a), of_a.first, of_a.stop(), name(b), of_b.first,
                    of_b.stop()),
        fmt::format("give them the same bounds, or read one at an absolute index, as in "
                    "`{1}[{0} = index({0})]`",
                    m_.axes[axis_].name, name(b)));
  }

  /// kNone has an empty period.
  Period bounds_of(FieldId field) const {
    if (field == kNone) return {};
    const auto known = m_.known_bounds(field, axis_);
    expect(known.has_value(), "the bounds along a periodic axis are known");
    return {known->first, known->second - known->first};
  }

  Expr wrapped(Expr index, Period period) {
    if (!period) return index;
    Expr distance = m_.apply(Op::Add, index, m_.integer(-period.first));
    return m_.apply(Op::Add, m_.apply(Op::Mod, distance, m_.integer(period.count)),
                    m_.integer(period.first));
  }

  /// The shortest offset that leads to the same index, so that halos are small and no sum of
  /// offsets overflows.
  Expr shortest(Expr offset, Period period) {
    Expr count = m_.integer(period.count);
    Expr rest = m_.apply(Op::Fmod, offset, count);
    Expr turns = m_.apply(Op::Div, rest, m_.integer(period.count / 2 + 1));
    return m_.apply(Op::Sub, rest, m_.apply(Op::Mul, turns, count));
  }

  Expr rewritten(Expr e, Place at) {
    if (!e->axes.has(axis_)) at = {};
    // A value that is needed both shifted and in place stays one node, so that it can be a stage.
    if (shifted_.contains(e) && !e->operands.empty()) at.is_moved = true;
    const Period bounds = bounds_of(at.field);
    Expr& known = done_[{e, bounds, at.is_moved}];
    const SpanScope span(m_, e->span);
    if (known) return known;
    Expr made = rebuilt(e, at);
    return known = at.is_moved && asks_position(e) ? wrapping(made, bounds) : made;
  }

  Expr rebuilt(Expr e, Place at) {
    std::vector<Expr> operands = e->operands;
    if (is_scan(e)) at.is_moved = false;
    if (!jumps(e) && (e->op != Op::Shift || e->ref != axis_)) {
      for (Expr& operand : operands) operand = rewritten(operand, at);
      return m_.rebuild(e, std::move(operands));
    }
    Expr amount = rewritten(operands[0], at);
    const Place there{jumps(e) ? fields_.at(operands[1]) : at.field,
                      !jumps(e) || !amount->uniform()};
    if (const Period bounds = bounds_of(there.field); bounds && amount->uniform()) {
      amount = shortest(amount, bounds);
      if (jumps(e)) amount = wrapped(amount, bounds);
    }
    return m_.rebuild(e, {amount, rewritten(operands[1], there)});
  }

  bool asks_position(Expr e) const {
    if (e->op == Op::Get) return is_scan((*e)[0]);
    return (e->op == Op::Index || e->op == Op::Where) && e->ref == axis_;
  }

  /// Makes a node that asks for its position see the wrapped one.
  Expr wrapping(Expr e, Period bounds) {
    Expr index = wrapped(m_.index(axis_), bounds);
    if (e->op == Op::Where)
      return m_.choose(Op::If, m_.between((*e)[0], index, (*e)[1]), (*e)[2], (*e)[3]);
    return e->op == Op::Get ? m_.at(axis_, index, e) : index;
  }

  Module& m_;
  AxisId axis_;
  /// For each node, one of the fields that it reads at its own position or at an offset from it.
  std::unordered_map<Expr, FieldId> fields_;
  /// The nodes that are read at an offset.
  std::unordered_set<Expr> shifted_;
  std::map<std::tuple<Expr, Period, bool>, Expr> done_;
};

void wrap_along(Module& module, Statement& statement, AxisId axis) {
  Wrapper wrap(module, axis, expressions_of(statement));
  // The sets and the other scalars come first, while the outputs are set aside.
  std::vector<std::vector<Output>> outputs;
  outputs.reserve(statement.segments.size());
  for (Segment& segment : statement.segments) outputs.push_back(std::exchange(segment.outputs, {}));
  map_expressions(statement, std::ref(wrap));
  for (size_t n = 0; n < outputs.size(); ++n) statement.segments[n].outputs = std::move(outputs[n]);
  wrap.run(statement);
}

}  // namespace

Program wrap_positions(Program program) {
  Module& m = *program.module;
  if (std::ranges::none_of(m.axes, &Axis::is_periodic)) return program;
  program = inline_calls(std::move(program));
  for_each_statement(program.body, [&](Statement& statement) {
    for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
      if (m.axes[axis].is_periodic) wrap_along(m, statement, axis);
    }
  });
  return program;
}

}  // namespace fencil
