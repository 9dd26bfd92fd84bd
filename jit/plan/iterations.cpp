#include "jit/plan/iterations.hpp"

#include <algorithm>

#include "frontend/ir/rewriter.hpp"

namespace fencil {
namespace {

bool is_few(Expr rounds) {
  const auto is_small = [](Expr e) {
    return e->is_literal() && e->attr >= 0 && e->attr <= kFewRounds;
  };
  switch (rounds->op) {
    case Op::Cast: return is_integer((*rounds)[0]->dtype) && is_few((*rounds)[0]);
    case Op::Min: return std::ranges::any_of(rounds->operands, is_small);
    case Op::If:
    case Op::Select:
      return is_small((*rounds)[1]) ? is_few((*rounds)[2])
                                    : is_small((*rounds)[2]) && is_few((*rounds)[1]);
    default: return is_small(rounds);
  }
}

/// Finds where the roots of a kernel need one of their loops.
class Demand {
 public:
  Demand(Module& module, std::span<const Expr> roots)
      : m_(module), roots_(roots), order_(topological_order(roots)) {
    for (Expr root : roots) everywhere_.insert(root->free.begin(), root->free.end());
    int loops = 0;
    for (Expr e : order_) {
      int last = e->op == Op::Iterate ? ++loops : 0;
      for (Expr operand : e->operands) last = std::max(last, last_loop(operand));
      if (last > 0) last_loops_[e] = last;
    }
    std::erase_if(order_, [&](Expr e) { return last_loop(e) == 0; });
  }

  /// The loops in `e` are numbered from 1, in topological order. Returns the largest number, or 0.
  int last_loop(Expr e) const { return last_loops_.contains(e) ? last_loops_.at(e) : 0; }

  /// Returns a condition that holds wherever `loop` is needed.
  Expr of(Expr loop) {
    loop_ = loop;
    needs_ = {{loop, m_.boolean(true)}};
    for (auto e = std::ranges::find(order_, loop) + 1; e != order_.end(); ++e) {
      if (std::ranges::any_of((*e)->operands, [&](Expr part) { return needs_.contains(part); }))
        needs_[*e] = through(*e);
    }
    return by_any(roots_);
  }

 private:
  Expr by(Expr e) { return needs_.contains(e) ? needs_.at(e) : m_.boolean(false); }

  Expr by_any(std::span<const Expr> users) {
    Expr any = m_.boolean(false);
    for (Expr user : users) any = either(any, by(user));
    return any;
  }

  Expr either(Expr a, Expr b) {
    if (a->is(0) || b->is(1)) return b;
    return b->is(0) || a->is(1) ? a : m_.apply(Op::Or, a, b);
  }

  Expr through(Expr e) {
    const std::span<const Expr> operands(e->operands);
    Expr first = operands[0];
    Expr never = m_.boolean(false);
    if (e->op == Op::Select) return choice(first, by(operands[1]), by(operands[2]));
    // A missing bool is made with `and`.
    if (e->op == Op::And && e->dtype == DType::Bool) return choice(first, by(operands[1]), never);
    if (e->op != Op::Iterate) return by_any(operands);
    Expr in_rounds = either(by(operands[1]), by_any(e->nexts()));
    if (!loop_->uses(e->variable()) && may_test(first))
      in_rounds = chosen(m_.apply(Op::Gt, first, m_.integer(0)), in_rounds, never);
    return either(either(by(first), by_any(e->starts())), in_rounds);
  }

  Expr choice(Expr condition, Expr a, Expr b) {
    return either(by(condition), may_test(condition) ? chosen(condition, a, b) : either(a, b));
  }

  Expr chosen(Expr condition, Expr a, Expr b) {
    if (a == b) return a;
    return a->is(1) && b->is(0) ? condition : m_.choose(Op::Select, condition, a, b);
  }

  /// Whether `condition` can be known before the loop starts. A short loop is better run in vain
  /// than again for each index along another axis.
  bool may_test(Expr condition) const {
    const auto is_known = [&](int v) { return loop_->uses(v) || everywhere_.contains(v); };
    if (last_loop(condition) >= last_loop(loop_)) return false;
    if (is_open_ended(loop_)) return std::ranges::all_of(condition->free, is_known);
    return std::ranges::includes(loop_->free, condition->free) &&
           (!loop_->free.empty() || (condition->axes - loop_->axes).empty());
  }

  Module& m_;
  std::span<const Expr> roots_;
  /// The nodes that contain a loop, operands first.
  std::vector<Expr> order_;
  std::unordered_map<Expr, int> last_loops_;
  /// The state of the kernel's scan, if it has one.
  std::unordered_set<int> everywhere_;
  Expr loop_ = nullptr;
  /// For each node that contains `loop_`, the condition that the node needs the loop.
  std::unordered_map<Expr, Expr> needs_;
};

}  // namespace

bool is_open_ended(Expr e) { return e->op == Op::Iterate && !is_few((*e)[0]); }

void confine_iterations(Module& module, std::span<Expr> roots) {
  const std::vector<Expr> before(roots.begin(), roots.end());
  Demand demand(module, before);
  Rewriter confine(module, [&](Expr e, Rewriter& self) {
    Expr made = self.operands_of(e);
    if (e->op != Op::Iterate) return made;
    std::vector<Expr> operands = made->operands;
    operands[0] = module.choose(Op::Select, self(demand.of(e)), operands[0], module.integer(0));
    return module.rebuild(made, std::move(operands));
  });
  for (Expr& root : roots) {
    if (demand.last_loop(root) > 0) root = confine(root);
  }
}

}  // namespace fencil
