// A fencil in the core IR: statements that apply expressions over index sets.
#pragma once

#include <functional>
#include <memory>

#include "frontend/ir/module.hpp"

namespace fencil {

/// All four are uniform int64 expressions.
struct AxisRange {
  AxisId axis = kNone;
  Expr lb = nullptr;
  Expr ub = nullptr;
  Expr step = nullptr;
  Expr width = nullptr;

  bool operator==(const AxisRange&) const = default;
};

struct Output {
  FieldId target = kNone;
  /// Has the target's element type.
  Expr value = nullptr;
};

struct Segment {
  /// In an assignment, an axis that is left out is taken whole. A fold names every axis.
  std::vector<AxisRange> set;
  std::vector<Output> outputs;
  /// Covers what the statement's other segments leave of the target.
  bool is_default = false;
  Span span;
  /// If it has been colorized, the location that its outputs stand for; a range along that location
  /// still says which elements are meant.
  AxisId colorized = kNone;

  const AxisRange* range(AxisId axis) const;
  /// The axes that `set` names.
  AxisSet ranged() const {
    AxisSet axes;
    for (const AxisRange& each : set) axes |= AxisSet::of(each.axis);
    return axes;
  }
};

struct Statement {
  enum class Kind : uint8_t {
    Assign,  ///< the segments, all reading the values from before the statement
    Fold,    ///< `target` becomes `value` combined by `op` with every value of every segment
    If,      ///< one of the bodies, by `value`
    Keep,    ///< fills the snapshot `target`
  };

  Kind kind = Kind::Assign;
  std::vector<Segment> segments;
  FieldId target = kNone;
  Op op = Op::Add;
  /// Uniform.
  Expr value = nullptr;
  std::vector<Statement> then_body;
  std::vector<Statement> else_body;
  Span span;
  /// For reports: the statements that were fused into it, and why it is not fused into the one
  /// before, if both are plain assignments.
  std::vector<Span> fused;
  std::string apart;
};

/// A parameter as it was declared: a field, or a tuple of them.
struct Parameter {
  std::string name;
  FieldId field = kNone;
  std::vector<Parameter> components;
};

struct Program {
  std::shared_ptr<Module> module;
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Statement> body;
};

/// Visits statements in the order of the text, those within an `if` too.
void for_each_statement(const std::vector<Statement>& body,
                        const std::function<void(const Statement&)>& visit);
void for_each_statement(std::vector<Statement>& body, const std::function<void(Statement&)>& visit);

/// The expressions of one statement, without those of the statements within it.
std::vector<Expr> expressions_of(const Statement& statement);
void map_expressions(Statement& statement, const std::function<Expr(Expr)>& map);
Program map_expressions(Program program, const std::function<Expr(Expr)>& map);

/// The fields of the parameters, tuples flattened.
std::vector<FieldId> parameter_fields(const std::vector<Parameter>& parameters);
/// The fields that a statement writes, without those of the statements within it.
std::vector<FieldId> targets_of(const Statement& statement);

}  // namespace fencil
