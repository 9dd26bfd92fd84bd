#include "frontend/elaborate/scan_ranges.hpp"

#include <algorithm>
#include <unordered_set>

namespace fencil::elaboration {
namespace {

/// Infers the levels of open scans, as expressions that are computed at run time. An empty range
/// runs from far above to far below, so that it adds nothing to a union. A range is absent if it
/// depends on data.
class Inference {
 public:
  explicit Inference(Context& context) : c_(context), m_(context.module), axis_(m_.vertical) {}

  void run(std::span<const Reading> readings) {
    std::vector<Expr> roots;
    for (const Reading& reading : readings)
      roots.push_back(*reading.value = c_.inliner(*reading.value));
    const std::vector<Expr> order = topological_order(roots);
    for (Expr e : order) {
      const auto leads = [&](Expr operand) { return above_scans_.contains(operand); };
      if (e->is_open_scan() || std::ranges::any_of(e->operands, leads)) above_scans_.insert(e);
    }
    for (const Reading& reading : readings) need(*reading.value, normalized(reading.levels));
    for (auto e = order.rbegin(); e != order.rend(); ++e) {
      if (needs_.contains(*e)) visit(*e, needs_.at(*e));
    }
    Rewriter close(m_, [&](Expr e, Rewriter& self) {
      if (!above_scans_.contains(e)) return e;
      Expr made = self.operands_of(e);
      if (!e->is_open_scan()) return made;
      std::vector<Expr> operands = made->operands;
      const Extent levels = needs_.at(e);
      // An empty range becomes 0 .. 0, so that it does not seem long to code that subtracts its
      // ends.
      operands[0] = m_.choose(Op::Select, is_empty(levels), m_.integer(0), levels.lo);
      operands[1] = m_.choose(Op::Select, is_empty(levels), m_.integer(0), levels.hi);
      return m_.rebuild(made, std::move(operands));
    });
    for (const Reading& reading : readings) *reading.value = close(*reading.value);
  }

 private:
  Expr is_empty(Extent range) { return m_.apply(Op::Ge, range.lo, range.hi); }

  Extent normalized(Extent range) {
    if (!range) return range;
    return {m_.choose(Op::Select, is_empty(range), m_.integer(kUnbounded), range.lo),
            m_.choose(Op::Select, is_empty(range), m_.integer(-kUnbounded), range.hi)};
  }

  void need(Expr e, Extent levels) {
    if (!above_scans_.contains(e)) return;
    Extent& all = needs_.try_emplace(e, levels).first->second;
    all = all && levels
              ? Extent{m_.apply(Op::Min, all.lo, levels.lo), m_.apply(Op::Max, all.hi, levels.hi)}
              : Extent{};
  }

  void need_within(Expr e, Extent levels, Expr lb, Expr ub) {
    need(e, levels ? normalized(intersect(m_, levels, {lb, ub})) : levels);
  }

  Extent after_move(Expr move, Extent levels) {
    Expr amount = (*move)[0];
    if (move->data_dependent() || m_.axes[axis_].is_periodic) return {};
    if (move->op == Op::At) return {amount, m_.apply(Op::Add, amount, m_.integer(1))};
    if (!levels) return {};
    return {m_.apply(Op::Add, levels.lo, amount), m_.apply(Op::Add, levels.hi, amount)};
  }

  void visit(Expr e, Extent levels) {
    if (e->op == Op::Scan) {
      if (e->is_open_scan() && !levels) needs_.at(e) = levels = common_levels(e);
      if (!e->is_open_scan()) levels = normalized({(*e)[0], (*e)[1]});
    }
    if (e->op == Op::Where && e->ref == axis_) {
      need((*e)[0], {});
      need((*e)[1], {});
      need_within((*e)[2], levels, (*e)[0], (*e)[1]);
      need_within((*e)[3], levels, m_.integer(-kUnbounded), (*e)[0]);
      need_within((*e)[3], levels, (*e)[1], m_.integer(kUnbounded));
      return;
    }
    const bool moves = (e->op == Op::Shift || e->op == Op::At) && e->ref == axis_;
    for (size_t i = 0; i < e->operands.size(); ++i) {
      const bool is_dead = e->op == Op::If && i > 0 && (*e)[0]->is(i == 1 ? 0 : 1);
      if (is_dead) need((*e)[i], {m_.integer(kUnbounded), m_.integer(-kUnbounded)});
      if (!is_dead) need((*e)[i], moves && i == 1 ? after_move(e, levels) : levels);
    }
  }

  Extent common_levels(Expr scan) {
    const Extent levels = shared_extent(m_, scan->nexts(), axis_);
    if (!levels) {
      fail_at(scan->span,
              "this scan is read at levels that depend on data, and reads no field that has levels",
              "give it a range");
    }
    return normalized(levels);
  }

  Context& c_;
  Module& m_;
  AxisId axis_;
  std::unordered_set<Expr> above_scans_;
  std::unordered_map<Expr, Extent> needs_;
};

}  // namespace

void infer_scan_ranges(Context& context, std::span<const Reading> readings) {
  const auto has_open_scan = [](const Reading& reading) {
    return std::ranges::any_of(topological_order({{*reading.value}}), &Node::is_open_scan);
  };
  if (context.open_scans > 0 && std::ranges::any_of(readings, has_open_scan))
    Inference(context).run(readings);
}

}  // namespace fencil::elaboration
