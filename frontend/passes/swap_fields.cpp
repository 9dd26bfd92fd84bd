#include <algorithm>

#include "frontend/passes/passes.hpp"

namespace fencil {
namespace {

using MaySwap = std::function<bool(FieldId, FieldId)>;

/// Finds an output that only takes over the old values of another. The other's new values are then
/// written into this one's memory, and the result says which two have to swap afterwards.
std::optional<Statement> take_swap(Segment& segment, const MaySwap& may_swap) {
  for (auto heir = segment.outputs.begin(); heir != segment.outputs.end(); ++heir) {
    if (heir->value->op != Op::Field || heir->value->ref == heir->target) continue;
    const auto donor = std::ranges::find(segment.outputs, heir->value->ref, &Output::target);
    if (donor == segment.outputs.end() || !may_swap(donor->target, heir->target)) continue;
    Statement swap{.kind = Statement::Kind::Swap,
                   .target = donor->target,
                   .span = segment.span,
                   .ranges = segment.set,
                   .partner = heir->target};
    donor->target = heir->target;
    segment.outputs.erase(heir);
    return swap;
  }
  return std::nullopt;
}

/// Whether the segment's set is a Cartesian box, and is the same after the statement as before it.
bool is_steady_box(const Module& m, const Segment& segment, const Statement& statement) {
  const std::vector<FieldId> targets = targets_of(statement);
  return std::ranges::all_of(segment.set, [&](const AxisRange& range) {
    const std::vector<FieldId> read = fields_in({{range.lb, range.ub}});
    return m.axes[range.axis].kind == AxisKind::Cartesian && range.step->is(1) &&
           range.width->is(1) && std::ranges::find_first_of(read, targets) == read.end();
  });
}

/// An expression as another one plus a constant. The other one is null for a literal.
std::pair<Expr, int64_t> split_constant(Expr e) {
  const auto small = [](Expr literal) {
    return std::clamp<int64_t>(literal->attr, INT32_MIN, INT32_MAX);
  };
  if (e->is_literal()) return {nullptr, small(e)};
  if (e->op != Op::Add && e->op != Op::Sub) return {e, 0};
  const bool is_first = e->op == Op::Add && (*e)[0]->is_literal();
  Expr constant = (*e)[is_first ? 0 : 1];
  if (!constant->is_literal()) return {e, 0};
  const auto [rest, more] = split_constant((*e)[is_first ? 1 : 0]);
  return {rest, more + (e->op == Op::Add ? small(constant) : -small(constant))};
}

/// Whether the range is known to have only a few indices, as that of a boundary condition has.
bool is_thin(const AxisRange& range) {
  constexpr int64_t kThin = 16;
  const auto [from, first] = split_constant(range.lb);
  const auto [to, stop] = split_constant(range.ub);
  return from == to && stop - first <= kThin;
}

/// The fields that a statement reads at neighbors of the position that it writes. A column that a
/// scan reads does not count, since the scan is finished before the column is written.
std::set<FieldId> read_at_neighbors(Module& m, const Statement& statement) {
  Rewriter inliner = call_inliner(m);
  std::vector<Expr> roots = expressions_of(statement);
  for (Expr& e : roots) e = inliner(e);
  const std::vector<Expr> order = topological_order(roots);
  AxisSet scanned;
  for (Expr e : order) {
    if (e->op == Op::Scan) scanned |= AxisSet::of(e->ref);
  }
  std::vector<Expr> moved;
  for (Expr e : order) {
    if (e->op == Op::Neighbor || (e->op == Op::Shift && !scanned.has(e->ref)))
      moved.push_back((*e)[1]);
  }
  const std::vector<FieldId> fields = fields_in(moved);
  return {fields.begin(), fields.end()};
}

/// The segment whose set is all that the statement writes of `target`, if that is a wide box.
const Segment* wide_box_of(const Module& m, const Statement& statement, FieldId target) {
  std::vector<const Segment*> writers;
  for (const Segment& segment : statement.segments) {
    if (std::ranges::count(segment.outputs, target, &Output::target) == 0) continue;
    if (segment.is_default && segment.set.empty()) return &segment;
    writers.push_back(&segment);
  }
  const bool is_wide = writers.size() == 1 && is_steady_box(m, *writers[0], statement) &&
                       std::ranges::none_of(writers[0]->set, is_thin);
  return is_wide ? writers[0] : nullptr;
}

/// Gives each target that would have to be copied first a spare, into which the statement writes
/// instead. Adds the swaps that put the new values in place. Even a single run costs no more than
/// with the copy.
void write_to_spares(Module& m, Statement& statement, const MaySwap& may_swap,
                     std::vector<Statement>& swaps) {
  const std::vector<FieldId> targets = targets_of(statement);
  const std::vector<FieldId> inputs = fields_in(expressions_of(statement));
  if (std::ranges::find_first_of(inputs, targets) == inputs.end()) return;
  const std::set<FieldId> at_risk = read_at_neighbors(m, statement);
  // The sets are judged while the statement still has its own targets.
  const Statement original = statement;
  for (const FieldId target : targets) {
    const Segment* box = at_risk.contains(target) ? wide_box_of(m, original, target) : nullptr;
    if (!box || !may_swap(target, target)) continue;
    FieldDecl spare = m.fields[target];
    spare.role = FieldRole::Snapshot;
    spare.of = target;
    // This tells it from the snapshots that hold earlier values.
    spare.color = kNone;
    const FieldId id = m.derived_field(std::move(spare));
    for (Segment& segment : statement.segments) {
      for (Output& output : segment.outputs) {
        if (output.target == target) output.target = id;
      }
    }
    swaps.push_back({.kind = Statement::Kind::Swap,
                     .target = target,
                     .span = box->span,
                     .ranges = box->set,
                     .partner = id});
  }
}

void swap_within(Module& m, std::vector<Statement>& body, bool is_in_loop,
                 const MaySwap& may_swap) {
  for (Statement& statement : std::exchange(body, {})) {
    swap_within(m, statement.then_body, is_in_loop || statement.is_loop(), may_swap);
    swap_within(m, statement.else_body, is_in_loop, may_swap);
    std::vector<Statement> swaps;
    size_t outputs = 0;
    for (const Segment& segment : statement.segments) outputs += segment.outputs.size();
    // Outside a loop the values may have to move back after one swap. That costs no more than the
    // copy which a statement needs of a target that it reads at other positions.
    const auto pays = [&](FieldId donor, FieldId heir) {
      Rewriter inliner = call_inliner(m);
      return (is_in_loop || read_elsewhere(statement, inliner).contains(donor)) &&
             may_swap(donor, heir);
    };
    if (statement.kind == Statement::Kind::Assign && outputs == targets_of(statement).size()) {
      for (Segment& segment : statement.segments) {
        if (!is_steady_box(m, segment, statement)) continue;
        while (std::optional<Statement> swap = take_swap(segment, pays)) {
          swaps.push_back(*std::move(swap));
          // An output with a set stays, since the set has to be checked.
          std::erase_if(segment.outputs, [&](const Output& output) {
            return segment.set.empty() && output.value->op == Op::Field &&
                   output.value->ref == output.target;
          });
        }
      }
      std::erase_if(statement.segments, [](const Segment& each) { return each.outputs.empty(); });
    }
    if (statement.kind == Statement::Kind::Assign) write_to_spares(m, statement, may_swap, swaps);
    if (swaps.empty() || !statement.segments.empty()) body.push_back(std::move(statement));
    // Each swap finishes the statement as it was before that swap was taken out of it.
    body.insert(body.end(), swaps.rbegin(), swaps.rend());
  }
}

}  // namespace

Program swap_fields(Program program, const std::function<bool(FieldId, FieldId)>& may_swap) {
  swap_within(*program.module, program.body, false, may_swap);
  return program;
}

}  // namespace fencil
