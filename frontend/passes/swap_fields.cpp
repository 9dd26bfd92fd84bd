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
