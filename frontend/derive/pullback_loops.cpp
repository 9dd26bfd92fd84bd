// The members of Pullback that take a term back through a scan or an `iterate`.
#include <algorithm>

#include "frontend/derive/pullback.hpp"
#include "frontend/ir/branches.hpp"
#include "frontend/ir/rewriter.hpp"

namespace fencil::derive {
namespace {

Expr iterate_of(Module& m, const OpenLoop& loop, Expr most, std::span<const Expr> starts) {
  return m.iterate(loop.variable, most, loop.head[1], starts, loop.nexts);
}

std::vector<Expr> components_of(Module& m, Expr loop, size_t count) {
  std::vector<Expr> components;
  while (components.size() < count)
    components.push_back(m.get(loop, static_cast<int>(components.size())));
  return components;
}

/// The slope of the component that a loop ends with, in the start value `n`. Null stands for zero.
Expr slope_in_start(Module& m, const OpenLoop& loop, Expr most, std::vector<Expr> starts, size_t n,
                    int component) {
  Expr probe = m.var(m.new_variable(), starts[n]->dtype);
  Expr start = std::exchange(starts[n], probe);
  Expr slope = slope_in(m, m.get(iterate_of(m, loop, most, starts), component), probe);
  return slope ? m.substitute(slope, probe->ref, {{start}}) : nullptr;
}

/// The active values that the rounds of an `iterate` take from outside, at its own position.
class RoundInputs {
 public:
  RoundInputs(Module& m, const OpenLoop& loop, std::function<bool(Expr)> is_active)
      : m_(m), loop_(loop), is_active_(std::move(is_active)), variable_(m.new_variable()) {
    Rewriter abstract(m, [this](Expr e, Rewriter& self) { return abstracted(e, self); });
    for (Expr& next : loop_.nexts) next = abstract(next);
  }

  const std::vector<Expr>& values() const { return values_; }
  /// Whether the rounds also read active values at positions that follow the state.
  bool has_moved_reads() const { return has_moved_reads_; }

  /// The slope of the component that the loop ends with, in `values()[n]`. Null stands for zero.
  Expr slope(size_t n, int component) const {
    Expr result = m_.get(iterate_of(m_, loop_, loop_.head[0], loop_.starts), component);
    Expr slope = slope_in(m_, result, m_.var(variable_, values_[n]->dtype, static_cast<int>(n)));
    return slope ? m_.substitute(slope, variable_, values_) : nullptr;
  }

 private:
  Expr abstracted(Expr e, Rewriter& self) {
    if (!is_active_(e)) return e;
    const bool is_outside = std::ranges::none_of(e->free, [&](int variable) {
      return variable == loop_.variable || inner_.contains(variable);
    });
    if (is_outside) {
      values_.push_back(e);
      return m_.var(variable_, e->dtype, static_cast<int>(values_.size()) - 1);
    }
    if (is_move(e->op)) {
      has_moved_reads_ = true;
      return e;
    }
    if (Expr mean = as_mean_of_ties(m_, e)) return self(mean);
    if (e->op == Op::Reduce) return self(unrolled(e));
    if (e->op == Op::Get) return m_.get(with_inputs((*e)[0], self), e->ref);
    if (e->op != Op::Let) return self.operands_of(e);
    Expr own = m_.var(*inner_.insert(m_.new_variable()).first, (*e)[0]->dtype);
    return m_.let(own->ref, self((*e)[0]), self(m_.substitute((*e)[1], e->variable(), {{own}})));
  }

  Expr unrolled(Expr sum) {
    Expr total = nullptr;
    for (const std::vector<Expr>& slot :
         for_all_slots(m_, {{{sum->variable(), sum->ref}}}, sum->operands))
      total = plus(m_, total, m_.choose(Op::If, slot[0], slot[1], zero_like(m_, sum)));
    return total;
  }

  Expr with_inputs(Expr inner, Rewriter& self) {
    if (inner->op == Op::Scan)
      fail_at(inner->span, "this scan cannot be differentiated within an `iterate`");
    OpenLoop open(m_, inner);
    inner_.insert(open.variable);
    for (Expr& e : open.starts) e = self(e);
    for (Expr& e : open.nexts) e = self(e);
    return iterate_of(m_, open, open.head[0], open.starts);
  }

  Module& m_;
  OpenLoop loop_;
  std::function<bool(Expr)> is_active_;
  /// Its components stand for the values.
  int variable_;
  /// The variables of the binders within a round.
  std::set<int> inner_;
  std::vector<Expr> values_;
  bool has_moved_reads_ = false;
};

}  // namespace

bool Pullback::through_column_sum(Frame& frame, Expr e, Term term) {
  const std::optional<ColumnReduction> sum = as_column_reduction(m_, e);
  if (!sum || frame.parent || m_.axes[m_.vertical].is_periodic) return false;
  if (term.box.contains(m_.vertical)) sum_column(m_, term);
  const Extent& levels = term.box[m_.vertical] = sum->levels;
  term.value = m_.where(m_.vertical, levels.lo, levels.hi, term.value, zero_like(m_, e));
  add(frame, sum->term, std::move(term));
  return true;
}

void Pullback::through_scan(Expr scan, const std::map<int, std::vector<Term>>& components) {
  // Terms of one shape share a reversed scan.
  std::vector<Term> shapes;
  for (const auto& entry : components) {
    for (const Term& term : entry.second) add_term(m_, shapes, term.with(nullptr));
  }
  for (const Term& shape : shapes) {
    std::vector<Expr> changes(scan->states());
    for (const auto& [component, terms] : components) {
      for (const Term& term : terms) {
        if (term.can_join(shape)) changes[component] = term.value;
      }
    }
    through_scan(scan, shape, changes);
  }
}

void Pullback::through_scan(Expr scan, const Term& shape, const std::vector<Expr>& changes) {
  const AxisId axis = scan->ref;
  const OpenLoop loop(m_, scan);
  const auto [lb, ub] = loop.head;
  const int64_t step = scan->forward() ? 1 : -1;
  Expr last_level = m_.apply(Op::Add, ub, m_.integer(-1));
  Expr first = scan->forward() ? lb : last_level;
  // `e` one level before or after, and `otherwise` at the level that has no such neighbor.
  const auto beside = [&](Expr e, int64_t offset, Expr otherwise) {
    const Extent within = {offset < 0 ? m_.apply(Op::Add, lb, m_.integer(1)) : lb,
                           offset < 0 ? ub : last_level};
    return m_.where(axis, within.lo, within.hi, m_.shift(axis, m_.integer(offset), e), otherwise);
  };
  std::vector<Expr> before = components_of(m_, scan, scan->states());
  std::vector<size_t> active;
  for (size_t n = 0; n < before.size(); ++n) {
    if (activity_(before[n])) active.push_back(n);
    before[n] = beside(before[n], -step, loop.starts[n]);
  }
  // A slope often has the new state as a factor, which need not be computed again.
  Rewriter at_level(m_, [&](Expr e, Rewriter& self) {
    if (!e->uses(loop.variable)) return e;
    if (e->op == Op::Var) return before[e->attr];
    const auto next = std::ranges::find(loop.nexts, e);
    return next == loop.nexts.end() ? self.operands_of(e)
                                    : m_.get(scan, static_cast<int>(next - loop.nexts.begin()));
  });

  // The reversed scan carries the cotangent of the state before each level.
  const int variable = m_.new_variable();
  std::vector<Expr> zeros;
  std::vector<Expr> after;
  for (const size_t n : active) {
    after.push_back(
        plus(m_, changes[n], m_.var(variable, before[n]->dtype, static_cast<int>(zeros.size()))));
    zeros.push_back(zero_like(m_, before[n]));
  }
  std::vector<Expr> carried(active.size());
  for (size_t j = 0; j < active.size(); ++j) {
    for (size_t i = 0; i < active.size(); ++i) {
      Expr slope = slope_in(m_, loop.nexts[active[i]], loop.state[active[j]]);
      if (!slope) continue;
      // Under a condition on the state, the slope would be computed within the scan's own loop.
      slope = at_level(slope);
      Expr guarded = m_.choose(Op::If, m_.boolean(true), slope, zeros[i]);
      Expr product = slope->is_literal()
                         ? scaled(m_, after[i], slope)
                         : m_.choose(Op::Select, is_nonzero(m_, after[i]),
                                     m_.apply(Op::Mul, after[i], guarded), zeros[i]);
      carried[j] = plus(m_, carried[j], m_.cast(product, zeros[j]->dtype));
    }
    if (!carried[j]) carried[j] = zeros[j];
  }
  Expr back = m_.scan(axis, !scan->forward(), variable, lb, ub, zeros, carried);

  // Reads of a scan alone wrap around its levels, which may be a part of its inputs' period.
  Extent levels = shape.wrapped.has(axis) ? period_of(m_, loop.nexts, axis) : Extent{lb, ub};
  if (!levels) levels = shape.box.at(axis);
  std::vector<Term> terms(scan->states(), shape);
  for (size_t j = 0; j < active.size(); ++j) {
    const size_t n = active[j];
    Expr state = m_.get(back, static_cast<int>(j));
    Expr total = plus(m_, changes[n], beside(state, step, zeros[j]));
    terms[n].value = m_.where(axis, lb, ub, total, zeros[j]);
    terms[n].box[axis] = levels;
    Term start = shape.with(
        m_.choose(Op::If, m_.apply(Op::Lt, lb, ub), m_.at(axis, first, state), zeros[j]));
    start.box.erase(axis);
    start.wrapped = start.wrapped - AxisSet::of(axis);
    add(root_, loop.starts[n], std::move(start));
  }
  through_round(root_, loop, std::ref(at_level), terms, false);
}

void Pullback::through_round(Frame& frame, const OpenLoop& loop, const View& in_round,
                             const std::vector<Term>& terms, bool takes_only_moved) {
  Frame round{.parent = &frame,
              .view = [&](Expr e) { return frame.view(in_round(e)); },
              .variable = loop.variable,
              .is_moved = frame.is_moved,
              .can_return = frame.can_return && !takes_only_moved,
              .takes_only_moved = takes_only_moved};
  for (size_t n = 0; n < terms.size(); ++n) add(round, loop.nexts[n], terms[n]);
  run(round);
}

/// A position keeps no record of its rounds. So the slopes in the few values that come from outside
/// are carried forward through the loop, beside its state.
void Pullback::through_iterate(Frame& frame, Expr e, const Term& term) {
  const OpenLoop loop(m_, (*e)[0]);
  const auto pass_on = [&](Expr input, Expr slope) {
    if (slope)
      add(frame, input,
          term.with(m_.cast(scaled(m_, term.value, frame.view(slope)), input->dtype)));
  };
  for (size_t n = 0; n < loop.starts.size(); ++n) {
    if (is_active(frame, loop.starts[n]))
      pass_on(loop.starts[n], slope_in_start(m_, loop, loop.head[0], loop.starts, n, e->ref));
  }
  const RoundInputs inputs(m_, loop, [&](Expr part) { return is_active(frame, part); });
  for (size_t n = 0; n < inputs.values().size(); ++n)
    pass_on(inputs.values()[n], inputs.slope(n, e->ref));
  if (inputs.has_moved_reads()) through_rounds(frame, loop, e->ref, term);
}

/// A read that follows the state has another position in each round. So each round gets a fold, for
/// which the loop is run up to that round, and its slopes are found from there on.
void Pullback::through_rounds(Frame& frame, const OpenLoop& loop, int component, const Term& term) {
  OpenLoop counting = loop;
  const auto states = static_cast<int>(loop.state.size());
  counting.starts.push_back(m_.integer(0));
  counting.nexts.push_back(
      m_.apply(Op::Add, m_.var(loop.variable, DType::Int64, states), m_.integer(1)));
  Expr count = m_.get(iterate_of(m_, counting, loop.head[0], counting.starts), states);

  const FieldId counter = add_scalar(m_, "round", DType::Int64);
  Expr round = m_.field(counter);
  Expr done = m_.apply(Op::Add, round, m_.integer(1));
  const auto state_after = [&](Expr rounds) {
    return components_of(m_, iterate_of(m_, loop, rounds, loop.starts), states);
  };
  Expr change = only_if(m_, frame.view(m_.apply(Op::Lt, round, count)), term.value);
  std::vector<Term> terms(states, term.with(nullptr));
  for (int n = 0; n < states; ++n) {
    const DType dtype = loop.state[n]->dtype;
    Expr slope = is_float(dtype) ? slope_in_start(m_, loop, m_.apply(Op::Sub, loop.head[0], done),
                                                  state_after(done), n, component)
                                 : nullptr;
    if (slope) terms[n].value = m_.cast(scaled(m_, change, frame.view(slope)), dtype);
  }
  const View in_round = [&, state = state_after(round)](Expr e) {
    return m_.substitute(e, loop.variable, state);
  };
  deposits_.in_loop(counter, {m_.integer(0), deposits_.greatest(term, frame.view(count))},
                    [&] { through_round(frame, loop, in_round, terms, true); });
}

}  // namespace fencil::derive
