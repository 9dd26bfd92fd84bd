#include "frontend/passes/fetch_elements.hpp"

#include <algorithm>

#include "frontend/ir/stored_temporaries.hpp"

namespace fencil {
namespace {

bool picks_element(Expr e, AxisSet divided) { return e->op == Op::At && divided.has(e->ref); }

/// The axis along which a node reads its operands at other positions, or kNone.
AxisId axis_moved_by(const Module& m, Expr e) {
  if (e->op == Op::Neighbor || e->op == Op::Reduce) return m.connectivities[e->ref].from;
  return is_move(e->op) || e->op == Op::Scan ? e->ref : kNone;
}

/// The statement without its blocks, and with its calls inlined.
Statement head_of(Statement statement, Rewriter& inliner) {
  statement.then_body.clear();
  statement.else_body.clear();
  map_expressions(statement, std::ref(inliner));
  return statement;
}

bool is_fetchable(const Module& m, Expr pick, AxisSet divided, AxisSet moved) {
  const AxisSet along = (*pick)[0]->axes;
  if (!(*pick)[0]->free.empty() || !(along & (divided | moved)).empty()) return false;
  const auto suits_temporary = [&](AxisSet axes) {
    for (const AxisId axis : axes) {
      if (m.axes[axis].is_periodic || m.axes[axis].kind == AxisKind::Slot) return false;
    }
    return axes.size() <= kMaxFieldRank;
  };
  bool reads_field = false;
  for (Expr e : topological_order({{(*pick)[1]}})) {
    const bool is_region = e->op == Op::Where && e->ref == pick->ref;
    if (is_region || divided.has(axis_moved_by(m, e))) return false;
    if (e->op != Op::Field || !e->axes.has(pick->ref)) continue;
    const AxisSet rest = e->axes - AxisSet::of(pick->ref);
    if (!(rest & along).empty() || !suits_temporary(rest | along)) return false;
    reads_field = true;
  }
  return reads_field;
}

/// Rewrites one statement.
class Fetches {
 public:
  Fetches(Module& module, AxisSet divided, bool is_checked)
      : m_(module), divided_(divided), is_checked_(is_checked) {}

  /// Changes `statement`, and returns the statements that must run before it. `head` is its
  /// head_of().
  std::vector<Statement> rewrite(Statement& statement, const Statement& head) {
    const SpanScope scope(m_, statement.span);
    if (head.value) statement.value = rewritten(head.value, nullptr);
    statement.segments = head.segments;
    for (Segment& segment : statement.segments) {
      for (Output& output : segment.outputs) {
        output.value = rewritten(output.value, [&](AxisId axis) {
          const AxisRange* range = segment.range(axis);
          return statement.kind == Statement::Kind::Fold ? Extent{range->lb, range->ub}
                                                         : extent_of(output.target, axis);
        });
      }
    }
    std::ranges::find(before_, Statement::Kind::Fetch, &Statement::kind)->originals = {head};
    return std::move(before_);
  }

 private:
  /// Where along a Cartesian axis an output is computed.
  using Reach = std::function<Extent(AxisId)>;

  Extent extent_of(FieldId field, AxisId axis) {
    return {m_.bound(Op::Lo, field, axis), m_.bound(Op::Hi, field, axis)};
  }

  Expr rewritten(Expr root, const Reach& reach) {
    return Rewriter(m_, [&](Expr e, Rewriter& self) {
      return picks_element(e, divided_) ? picked(e, reach) : self.operands_of(e);
    })(root);
  }

  Expr picked(Expr pick, const Reach& reach) {
    const AxisId location = pick->ref;
    Expr number = (*pick)[0];
    const FieldId numbers = store_numbers(number, reach);
    Expr value = Rewriter(m_, [&](Expr e, Rewriter& self) {
      if (!e->axes.has(location)) return e;
      if (e->op == Op::Index) return number;
      return e->op == Op::Field ? fetched(e, location, numbers) : self.operands_of(e);
    })((*pick)[1]);
    Expr exists = m_.between(m_.integer(0), number, m_.bound(Op::Hi, kNone, location));
    Expr missing = m_.missing(pick->dtype);
    if (is_checked_) {
      const SpanScope scope(m_, pick->span);
      Expr outside = m_.at(location, m_.integer(-1 - numbers), m_.index(location));
      missing = m_.choose(Op::If, exists, missing, m_.cast(outside, pick->dtype));
    }
    return m_.choose(Op::Select, exists, value, missing);
  }

  FieldId add_temporary(FieldDecl declared, const Reach& reach) {
    std::vector<AxisRange> bounds;
    for (const AxisId axis : m_.axes_of_kind(AxisSet::of(declared.axes), AxisKind::Cartesian))
      bounds.push_back(dense_range(m_, axis, reach(axis)));
    declared.role = FieldRole::Temporary;
    const FieldId field = m_.add_field(std::move(declared));
    if (auto resize = set_bounds(m_, field, std::move(bounds))) before_.push_back(*resize);
    return field;
  }

  FieldId store_numbers(Expr number, const Reach& reach) {
    const FieldId numbers = add_temporary(
        {.name = "elements", .dtype = DType::Int64, .axes = in_usual_order(m_, number->axes)},
        reach);
    // The statement itself may not need all of these, so they may read outside their fields.
    Expr guarded = m_.choose(Op::If, m_.boolean(true), number, m_.integer(0));
    before_.push_back({.segments = {{.outputs = {{numbers, guarded}}, .span = m_.here}},
                       .span = m_.here,
                       .stored = {number->span ? number->span : m_.here}});
    return numbers;
  }

  Expr fetched(Expr field, AxisId location, FieldId numbers) {
    const FieldDecl& source = m_.fields[field->ref];
    FieldDecl declared{.name = source.name, .dtype = source.dtype, .axes = m_.fields[numbers].axes};
    std::ranges::remove_copy(source.axes, std::back_inserter(declared.axes), location);
    const FieldId target = add_temporary(std::move(declared), [&](AxisId axis) {
      return extent_of(field->axes.has(axis) ? field->ref : numbers, axis);
    });
    before_.push_back({.kind = Statement::Kind::Fetch,
                       .target = target,
                       .value = field,
                       .span = m_.here,
                       .elements = m_.field(numbers)});
    return m_.field(target);
  }

  Module& m_;
  AxisSet divided_;
  bool is_checked_;
  std::vector<Statement> before_;
};

}  // namespace

bool can_fetch(const Module& module, const Statement& statement, AxisSet divided,
               Rewriter& inliner) {
  const Statement head = head_of(statement, inliner);
  const auto picks = [&](Expr e) { return picks_element(e, divided); };
  std::vector<Expr> nodes = topological_order(expressions_of(head));
  AxisSet moved;
  for (Expr e : nodes) {
    if (const AxisId axis = axis_moved_by(module, e); axis != kNone) moved |= AxisSet::of(axis);
  }
  std::erase_if(nodes, std::not_fn(picks));
  // The bounds check computes the sets and offsets of the original statement.
  return !nodes.empty() &&
         std::ranges::none_of(topological_order(sets_and_offsets_of(head)), picks) &&
         std::ranges::all_of(nodes,
                             [&](Expr e) { return is_fetchable(module, e, divided, moved); });
}

Program fetch_elements(Program program, AxisSet divided, bool is_checked) {
  Module& m = *program.module;
  Rewriter inliner = call_inliner(m);
  const auto rewrite = [&](const auto& self, std::vector<Statement>& body) -> void {
    for (Statement& statement : std::exchange(body, {})) {
      self(self, statement.then_body);
      self(self, statement.else_body);
      if (can_fetch(m, statement, divided, inliner)) {
        const std::vector<Statement> before =
            Fetches(m, divided, is_checked).rewrite(statement, head_of(statement, inliner));
        std::ranges::copy(before, std::back_inserter(body));
        if (statement.kind == Statement::Kind::While)
          std::ranges::copy(before, std::back_inserter(statement.then_body));
      }
      body.push_back(std::move(statement));
    }
  };
  rewrite(rewrite, program.body);
  return program;
}

}  // namespace fencil
