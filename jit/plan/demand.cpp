#include "jit/plan/demand.hpp"

#include <algorithm>

#include "jit/plan/iterations.hpp"

namespace fencil {

KernelDemand::KernelDemand(Module& module, std::span<const Expr> roots,
                           const std::function<bool(Expr)>& is_target)
    : m_(module), roots_(roots), order_(topological_order(roots)) {
  for (Expr root : roots) everywhere_.insert(root->free.begin(), root->free.end());
  int targets = 0;
  for (Expr e : order_) {
    int last = is_target(e) ? ++targets : 0;
    for (Expr operand : e->operands) last = std::max(last, last_target(operand));
    if (last > 0) last_targets_[e] = last;
  }
  std::erase_if(order_, [&](Expr e) { return !has_target(e); });
}

Expr KernelDemand::of(Expr target) {
  target_ = target;
  needs_ = {{target, m_.boolean(true)}};
  for (auto e = std::ranges::find(order_, target) + 1; e != order_.end(); ++e) {
    if (std::ranges::any_of((*e)->operands, [&](Expr part) { return needs_.contains(part); }))
      needs_[*e] = through(*e);
  }
  return by_any(roots_);
}

Expr KernelDemand::by_any(std::span<const Expr> users) {
  Expr any = m_.boolean(false);
  for (Expr user : users) any = either(any, by(user));
  return any;
}

Expr KernelDemand::either(Expr a, Expr b) {
  if (a->is(0) || b->is(1)) return b;
  return b->is(0) || a->is(1) ? a : m_.apply(Op::Or, a, b);
}

Expr KernelDemand::through(Expr e) {
  const std::span<const Expr> operands(e->operands);
  Expr first = operands[0];
  Expr never = m_.boolean(false);
  if (e->op == Op::Select) return choice(first, by(operands[1]), by(operands[2]));
  // A missing bool is made with `and`.
  if (e->op == Op::And && e->dtype == DType::Bool) return choice(first, by(operands[1]), never);
  if (e->op != Op::Iterate) return by_any(operands);
  Expr in_rounds = either(by(operands[1]), by_any(e->nexts()));
  if (!target_->uses(e->variable()) && may_test(first))
    in_rounds = chosen(m_.apply(Op::Gt, first, m_.integer(0)), in_rounds, never);
  return either(either(by(first), by_any(e->starts())), in_rounds);
}

Expr KernelDemand::choice(Expr condition, Expr a, Expr b) {
  return either(by(condition), may_test(condition) ? chosen(condition, a, b) : either(a, b));
}

Expr KernelDemand::chosen(Expr condition, Expr a, Expr b) {
  if (a == b) return a;
  return a->is(1) && b->is(0) ? condition : m_.choose(Op::Select, condition, a, b);
}

/// Whether `condition` can be known before the target is computed. Unless the target is a long
/// loop, it is better computed in vain than again for each index along another axis.
bool KernelDemand::may_test(Expr condition) const {
  const auto is_known = [&](int v) { return target_->uses(v) || everywhere_.contains(v); };
  if (last_target(condition) >= last_target(target_)) return false;
  if (is_open_ended(target_)) return std::ranges::all_of(condition->free, is_known);
  return std::ranges::includes(target_->free, condition->free) &&
         (!target_->free.empty() || (condition->axes - target_->axes).empty());
}

}  // namespace fencil
