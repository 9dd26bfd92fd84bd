#include "frontend/elaborate/frame.hpp"

#include <algorithm>
#include <ranges>

#include "frontend/elaborate/numbers.hpp"
#include "frontend/elaborate/parameters.hpp"
#include "frontend/elaborate/scan_ranges.hpp"

namespace fencil::elaboration {
namespace {

bool has_any(const Parameter& variable, const std::set<FieldId>& fields) {
  return fields.contains(variable.field) ||
         std::ranges::any_of(variable.components,
                             [&](const Parameter& part) { return has_any(part, fields); });
}

void add_expressions(const Value& value, std::vector<Expr>& all) {
  if (value.expr) all.push_back(value.expr);
  for (const Value& part : value.parts) add_expressions(part, all);
  for (const AxisRange& range : value.ranges)
    all.insert(all.end(), {range.lb, range.ub, range.step, range.width});
}

/// Lets the fold's reads at absolute indices leave their fields, as they may under a guard.
void put_under_guard(Context& c, Statement& fold) {
  for (Output& output : fold.segments[0].outputs) {
    Expr e = output.value;
    if (std::ranges::count(topological_order({{c.inliner(e)}}), Op::At, &Node::op) > 0)
      output.value = c.module.choose(Op::If, c.module.boolean(true), e, c.module.missing(e->dtype));
  }
}

}  // namespace

bool Variables::is_parameter(const std::string& name) const {
  return std::ranges::any_of(fencil->parameters,
                             [&](const syntax::Parameter& each) { return each.name.text == name; });
}

Frame::Frame(Module& target, const syntax::File& file, const ElaborateOptions& options)
    : module(target),
      context(target),
      dimensions(target, file, options),
      evaluate(context, file, dimensions, scope, options.keep_functions),
      versions(target),
      options_(options) {}

Value Frame::value(const syntax::Term& term) {
  const SpanScope span(module, term.span);
  return context.data(evaluate(term));
}

Expr Frame::scalar(const syntax::Term& term, DType dtype, std::string_view what) {
  const SpanScope span(module, term.span);
  const Value number = context.number(value(term));
  if (!number.expr->uniform()) {
    std::vector<std::string> axes;
    for (const AxisId axis : number.expr->axes) axes.push_back(module.axes[axis].name);
    context.refuse(
        fmt::format("{} must be a scalar, but this is {}", what, describe(module, number)),
        fmt::format("a choice at each position is written `if c then a else b`; "
                    "`max_over(x, {})` makes a scalar of a field, and tells whether a bool holds "
                    "anywhere",
                    join(axes)));
  }
  return convert(context, number, dtype, what);
}

std::vector<AxisRange> Frame::index_set(const syntax::Term* term) {
  if (!term) return {};
  const SpanScope span(module, term->span);
  const Value set = evaluate(*term);
  if (!set.is(Value::Kind::Set)) context.mismatch("an index set such as `(K: 0 .. 10)`", set);
  return set.ranges;
}

const Parameter& Frame::stored(const syntax::Target& target) const {
  const std::string& name = target.name.text;
  const auto found = variables.stored.find(name);
  if (found == variables.stored.end()) {
    fail_at(
        target.name.span,
        fmt::format("`{}` is not a parameter or a temporary, so it cannot be assigned", name),
        fmt::format("declare it as one of those, or name an expression with `{} = ...;`", name));
  }
  const Parameter* part = &found->second;
  for (const int64_t subscript : target.subscripts) {
    if (subscript < 0 || subscript >= std::ssize(part->components)) {
      fail_at(target.span, fmt::format("`{}` has no component {}", part->name, subscript),
              "to assign a part of a field, give an index set: `target @ (K: 0 .. 1) <- ...`");
    }
    part = &part->components[subscript];
  }
  return *part;
}

void Frame::renew(std::set<FieldId> fields, std::vector<Statement>& body) {
  for (const FieldId field : std::set(fields)) {
    for (const auto& [a, b] : options_.aliases) {
      if (a == field || b == field) fields.insert({a, b});
    }
  }
  for (const FieldId field : fields) versions.renew(field, body);
  rebind(fields);
}

void Frame::rebind(const std::set<FieldId>& fields) {
  for (const auto& [name, variable] : variables.stored) {
    if (has_any(variable, fields)) scope.bind(name, value_of(context, variable, versions.current));
  }
}

void Frame::compute_reductions(const Value& value, std::vector<Statement>& body) {
  std::vector<Expr> roots;
  add_expressions(value, roots);
  compute_reductions(roots, body);
}

void Frame::compute_reductions(std::span<const Expr> roots, std::vector<Statement>& body) {
  if (computed.size() == context.reductions.size()) return;
  const std::vector<Expr> order = topological_order(roots);
  std::set<Expr> unguarded(roots.begin(), roots.end());
  for (Expr e : std::views::reverse(order)) {
    for (size_t i = 0; unguarded.contains(e) && i < e->operands.size(); ++i) {
      if (!e->guards(i)) unguarded.insert((*e)[i]);
    }
  }
  for (Expr e : order) {
    const FieldId field = field_named_by(e);
    if (!context.reductions.contains(field) || !computed.insert(field).second) continue;
    auto [fold, resize] = context.reductions.at(field);
    if (!unguarded.contains(e)) put_under_guard(context, fold);
    compute_reductions(expressions_of(fold), body);
    if (resize) add(*std::move(resize), body);
    add(std::move(fold), body);
  }
}

void Frame::add(Statement statement, std::vector<Statement>& body) {
  compute_reductions(expressions_of(statement), body);
  infer_ranges(statement);
  versions.resolve(statement);
  body.push_back(std::move(statement));
}

void Frame::infer_ranges(Statement& statement) {
  std::vector<Reading> readings;
  if (statement.value) readings.push_back({&statement.value});
  for (AxisRange& range : statement.ranges)
    readings.insert(readings.end(), {{&range.lb}, {&range.ub}});
  for (Segment& segment : statement.segments) {
    for (AxisRange& range : segment.set) {
      for (Expr* part : {&range.lb, &range.ub, &range.step, &range.width}) {
        // The set's scans are inferred first, since the levels of the outputs are made of the
        // set's bounds.
        infer_scan_ranges(context, {{Reading{part}}});
      }
    }
    const AxisRange* range = segment.range(module.vertical);
    for (Output& output : segment.outputs) {
      Extent levels = range ? Extent{range->lb, range->ub} : Extent{};
      if (Expr target = module.field(output.target); !range && target->axes.has(module.vertical))
        levels = extent_of_limit(module, target, module.vertical);
      readings.push_back({&output.value, levels});
    }
  }
  infer_scan_ranges(context, readings);
}

}  // namespace fencil::elaboration
