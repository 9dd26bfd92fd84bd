// A fencil in the core IR: statements that apply expressions over index sets.
#pragma once

#include <functional>
#include <memory>

#include "frontend/ir/module.hpp"

namespace fencil {

/// One axis of an index set: the indices lb <= i < ub with (i - lb) mod step < width. All four
/// expressions are uniform int64 values.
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
  /// The value to store, which has the target's element type.
  Expr value = nullptr;
  /// The statement that the output comes from, if that was fused into another.
  Span span;
};

/// The two Cartesian axes that take the place of a location in a colorized segment.
struct LatticeAxes {
  AxisId row = kNone;
  AxisId column = kNone;
};

/// An index set, and the outputs that are computed on it.
struct Segment {
  /// The index set. In an assignment, an axis that is left out is taken whole. A fold names every
  /// axis.
  std::vector<AxisRange> set;
  std::vector<Output> outputs;
  /// Whether the segment covers the part of the target that the statement's other segments leave
  /// out.
  bool is_default = false;
  Span span;
  /// The location that the outputs of a colorized segment stand for, or kNone. A range along that
  /// location still says which elements are meant.
  AxisId colorized = kNone;

  /// Returns the range along `axis`, or null if `set` does not name the axis.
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
    Fold,    ///< each element of `target` becomes `value` combined by `op` with its terms
    If,      ///< one of the bodies, by `value`
    For,     ///< `then_body` for each value of the counter `target` in `ranges[0]`
    While,   ///< `then_body` for as long as `value` holds
    Keep,    ///< fills the snapshot `target`
    Resize,  ///< gives the temporary `target` the bounds `ranges`, and undefined values
    Swap,    ///< exchanges the values of `target` and `partner` within `ranges`, by swapping memory
    Fetch,   ///< copies the `elements` of the field `value` from their ranks into `target`
  };

  Kind kind = Kind::Assign;
  std::vector<Segment> segments;
  FieldId target = kNone;
  Op op = Op::Add;
  /// A uniform condition, or the start value of a Fold. That is uniform too, or else the target
  /// itself, of which the fold then touches only the elements that get a term.
  Expr value = nullptr;
  std::vector<Statement> then_body;
  std::vector<Statement> else_body;
  Span span;
  /// For reports: the source of each statement that was fused into this one.
  std::vector<Span> fused;
  /// For reports: why this statement is not fused into the one before, if both are plain
  /// assignments.
  std::string apart;

  /// A fold's segment has its term as the first output, and then an index along each of these axes
  /// of the target. Along the target's other axes, which are Cartesian, a term goes to its own
  /// index. A term that would go outside the target is left out, or wraps around a periodic axis.
  std::vector<AxisId> bins;
  std::vector<AxisRange> ranges;
  FieldId partner = kNone;
  /// For a Fetch, the field of the elements' numbers. The target has its axes, and then those of
  /// `value` other than the location.
  Expr elements = nullptr;

  /// If the planner has made this statement and the next ones out of others, those others. They
  /// never run. Their bounds are checked first, so that an error does not depend on the plan.
  std::vector<Statement> originals;
  /// For reports: the source of each value, if the planner has made this statement to store them.
  std::vector<Span> stored;

  bool is_loop() const { return kind == Kind::For || kind == Kind::While; }
  /// Whether an engine computes the statement, and not the runtime's Sequence.
  bool is_computed() const { return kind == Kind::Assign || kind == Kind::Fold; }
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

/// Visits statements in the order of the text, including the statements within blocks.
void for_each_statement(const std::vector<Statement>& body,
                        const std::function<void(const Statement&)>& visit);
void for_each_statement(std::vector<Statement>& body, const std::function<void(Statement&)>& visit);

/// Returns the expressions of one statement. Statements nested in it are left out.
std::vector<Expr> expressions_of(const Statement& statement);
/// The bounds, steps and widths of the statement's index sets and ranges.
std::vector<Expr> bounds_of_sets(const Statement& statement);
/// Those, and all else that says where the statement and its originals read.
std::vector<Expr> sets_and_offsets_of(const Statement& statement);
void map_expressions(Statement& statement, const std::function<Expr(Expr)>& map);
Program map_expressions(Program program, const std::function<Expr(Expr)>& map);

/// The fields of the parameters, tuples flattened.
std::vector<FieldId> parameter_fields(const std::vector<Parameter>& parameters);
/// Finds a parameter or a component of one, such as `p[0]`. Throws Error.
const Parameter& find_parameter(const Program& program, std::string_view wanted);
/// Returns the fields that a statement writes. Statements nested in it are left out.
std::vector<FieldId> targets_of(const Statement& statement);

/// The field that `e` reads or asks for its bounds, or kNone if `e` is no such leaf.
FieldId field_named_by(Expr e);

}  // namespace fencil
