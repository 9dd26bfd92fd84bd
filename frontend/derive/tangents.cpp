#include "frontend/derive/tangents.hpp"

#include <ranges>

#include "frontend/derive/slopes.hpp"

namespace fencil::derive {
namespace {

FieldSet keys_of(const std::map<FieldId, FieldId>& fields) {
  FieldSet keys;
  for (const auto& entry : fields) keys.insert(entry.first);
  return keys;
}

}  // namespace

OpenLoop::OpenLoop(Module& m, Expr loop)
    : variable(m.new_variable()), starts(loop->starts().begin(), loop->starts().end()) {
  for (Expr start : starts)
    state.push_back(m.var(variable, start->dtype, static_cast<int>(state.size())));
  const auto opened = [&](Expr e) { return m.substitute(e, loop->variable(), state); };
  for (Expr next : loop->nexts()) nexts.push_back(opened(next));
  head = {(*loop)[0], opened((*loop)[1])};
}

Tangents::Tangents(Module& module, std::map<FieldId, FieldId> fields)
    : m_(module), fields_(std::move(fields)), activity_(keys_of(fields_)) {}

void Tangents::vary(Expr variable, Expr tangent) {
  variables_[{variable->ref, variable->attr}] = tangent;
}

bool Tangents::is_active(Expr e) {
  return activity_(e, [this](State state) { return variables_.contains(state); });
}

Expr Tangents::operator()(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  const SpanScope span(m_, e->span);
  Expr tangent = is_active(e) ? derived(e) : nullptr;
  return known_[e] = tangent;
}

Expr Tangents::or_zero(Expr e) {
  Expr tangent = (*this)(e);
  return tangent ? tangent : zero_like(m_, e);
}

Expr Tangents::derived(Expr e) {
  if (Expr mean = as_mean_of_ties(m_, e)) return or_zero(mean);
  switch (e->op) {
    case Op::Field: return m_.field(fields_.at(e->ref));
    case Op::Var: return variables_.at({e->ref, e->attr});
    case Op::Cast: return m_.cast(or_zero((*e)[0]), e->dtype);
    case Op::Let:
    case Op::Reduce: return of_binder(e);
    case Op::Get: {
      Expr loop = (*e)[0];
      auto component = static_cast<int>(loop->states());
      for (int n = 0; n < e->ref; ++n) component += is_active(m_.get(loop, n)) ? 1 : 0;
      if (!known_.contains(loop)) known_.emplace(loop, with_more_states(loop));
      return m_.get(known_.at(loop), component);
    }
    default: break;
  }
  if (!is_pointwise(e->op)) {
    std::vector<Expr> operands = e->operands;
    for (Expr& operand : operands) operand = is_float(operand->dtype) ? or_zero(operand) : operand;
    return m_.rebuild(e, std::move(operands));
  }
  Expr total = nullptr;
  for (size_t i = 0; i < e->operands.size(); ++i)
    total = plus(m_, total, times_slope(m_, e, i, (*this)((*e)[i]), std::identity()));
  return total;
}

Expr Tangents::of_binder(Expr e) {
  const bool is_let = e->op == Op::Let;
  Expr own = m_.var(m_.new_variable(), is_let ? (*e)[0]->dtype : DType::Int64);
  const auto opened = [&](size_t i) { return m_.substitute((*e)[i], e->variable(), {{own}}); };
  if (!is_let) return m_.reduce(Op::Add, e->ref, own->ref, opened(0), or_zero(opened(1)));
  Expr tangent = (*this)((*e)[0]);
  Expr pinned = m_.var(m_.new_variable(), own->dtype);
  if (tangent) vary(own, pinned);
  Expr body = or_zero(opened(1));
  return m_.let(own->ref, (*e)[0], tangent ? m_.let(pinned->ref, tangent, body) : body);
}

Expr Tangents::with_more_states(Expr loop) {
  OpenLoop open(m_, loop);
  std::vector<size_t> active;
  for (size_t n = 0; n < loop->states(); ++n) {
    if (!is_active(m_.get(loop, static_cast<int>(n)))) continue;
    vary(open.state[n], m_.var(open.variable, open.state[n]->dtype,
                               static_cast<int>(loop->states() + active.size())));
    active.push_back(n);
  }
  for (const size_t n : active) {
    open.starts.push_back(or_zero(open.starts[n]));
    open.nexts.push_back(or_zero(open.nexts[n]));
  }
  if (loop->op == Op::Iterate)
    return m_.iterate(open.variable, open.head[0], open.head[1], open.starts, open.nexts);
  return m_.scan(loop->ref, loop->forward(), open.variable, open.head[0], open.head[1], open.starts,
                 open.nexts);
}

Expr slope_in(Module& m, Expr e, Expr variable) {
  Tangents tangents(m);
  tangents.vary(variable, constant(m, variable->dtype, 1));
  return tangents(e);
}

}  // namespace fencil::derive
