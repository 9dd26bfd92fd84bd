#include "frontend/ir/program.hpp"

#include <algorithm>

#include "frontend/support/remedy.hpp"

namespace fencil {
namespace {

template <typename Body, typename Visit>
void walk(Body& body, const Visit& visit) {
  for (auto& statement : body) {
    visit(statement);
    walk(statement.then_body, visit);
    walk(statement.else_body, visit);
  }
}

template <typename AnyStatement, typename Visit>
void walk_expressions(AnyStatement& statement, const Visit& visit) {
  if (statement.value) visit(statement.value);
  if (statement.elements) visit(statement.elements);
  for (auto& range : statement.ranges) {
    visit(range.lb);
    visit(range.ub);
  }
  for (auto& segment : statement.segments) {
    for (auto& range : segment.set) {
      for (auto* part : {&range.lb, &range.ub, &range.step, &range.width}) visit(*part);
    }
    for (auto& output : segment.outputs) visit(output.value);
  }
}

void collect(const std::vector<Parameter>& parameters,
             std::map<std::string, const Parameter*>& all) {
  for (const Parameter& parameter : parameters) {
    all[parameter.name] = &parameter;
    collect(parameter.components, all);
  }
}

}  // namespace

const AxisRange* Segment::range(AxisId axis) const {
  const auto found = std::ranges::find(set, axis, &AxisRange::axis);
  return found == set.end() ? nullptr : &*found;
}

void for_each_statement(const std::vector<Statement>& body,
                        const std::function<void(const Statement&)>& visit) {
  walk(body, visit);
}

void for_each_statement(std::vector<Statement>& body,
                        const std::function<void(Statement&)>& visit) {
  walk(body, visit);
}

std::vector<Expr> expressions_of(const Statement& statement) {
  std::vector<Expr> found;
  walk_expressions(statement, [&](Expr e) { found.push_back(e); });
  return found;
}

std::vector<Expr> bounds_of_sets(const Statement& statement) {
  std::vector<Expr> indices;
  for (const Segment& segment : statement.segments) {
    for (const AxisRange& range : segment.set)
      indices.insert(indices.end(), {range.lb, range.ub, range.step, range.width});
  }
  return indices;
}

std::vector<Expr> sets_and_offsets_of(const Statement& statement) {
  std::vector<Expr> indices = bounds_of_sets(statement);
  for (Expr e : topological_order(expressions_of(statement))) {
    if (e->op == Op::Shift || e->op == Op::At || e->op == Op::Where || e->op == Op::Scan)
      indices.push_back((*e)[0]);
    if (e->op == Op::Where || e->op == Op::Scan) indices.push_back((*e)[1]);
  }
  for (const Statement& original : statement.originals)
    std::ranges::copy(sets_and_offsets_of(original), std::back_inserter(indices));
  return indices;
}

void map_expressions(Statement& statement, const std::function<Expr(Expr)>& map) {
  walk_expressions(statement, [&](Expr& e) { e = map(e); });
}

Program map_expressions(Program program, const std::function<Expr(Expr)>& map) {
  for_each_statement(program.body, [&](Statement& statement) { map_expressions(statement, map); });
  return program;
}

std::vector<FieldId> parameter_fields(const std::vector<Parameter>& parameters) {
  std::vector<FieldId> found;
  for (const Parameter& parameter : parameters) {
    if (parameter.field != kNone) found.push_back(parameter.field);
    std::ranges::copy(parameter_fields(parameter.components), std::back_inserter(found));
  }
  return found;
}

const Parameter& find_parameter(const Program& program, std::string_view wanted) {
  const std::string name(wanted);
  std::map<std::string, const Parameter*> all;
  collect(program.parameters, all);
  if (all.contains(name)) return *all[name];
  if (program.module->find_axis(name))
    fail_with(remedy(Remedy::GiveSize, {name}), "`{}` is an axis, not a parameter", name);
  std::vector<std::string> names(program.parameters.size());
  std::ranges::transform(program.parameters, names.begin(), &Parameter::name);
  const std::string guess = suggest(name, names);
  fail("`{}` has no parameter `{}`\nnote: {}", program.name, name,
       guess.empty() ? "it has " + join(names) : guess);
}

FieldId field_named_by(Expr e) {
  if (e->op == Op::Lo || e->op == Op::Hi) return static_cast<FieldId>(e->attr);
  return e->op == Op::Field ? e->ref : kNone;
}

std::vector<FieldId> targets_of(const Statement& statement) {
  if (statement.partner != kNone) return {statement.target, statement.partner};
  if (statement.target != kNone) return {statement.target};
  std::vector<FieldId> found;
  for (const Segment& segment : statement.segments) {
    for (const Output& output : segment.outputs) {
      if (std::ranges::find(found, output.target) == found.end()) found.push_back(output.target);
    }
  }
  return found;
}

}  // namespace fencil
